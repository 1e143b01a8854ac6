package x509

import (
	"sync"
	"tfbox/hook"
)

// tfboxSystemPool stands for the machine's roots without holding them. The host verifies HTTPS, so
// they are parsed only for a provider that verifies a certificate itself.
func tfboxSystemPool() *CertPool {
	pool := NewCertPool()
	pool.systemPool = true
	return pool
}

var tfboxSystemRoots = sync.OnceValue(func() (roots []*Certificate) {
	for _, der := range hook.SystemRoots() {
		if root, err := ParseCertificate(der); err == nil {
			roots = append(roots, root)
		}
	}
	return roots
})

func (c *Certificate) Verify(opts VerifyOptions) ([][]*Certificate, error) {
	if opts.Roots == nil {
		opts.Roots = tfboxSystemPool()
	}
	if opts.Roots.systemPool && hook.SystemRoots != nil {
		opts.Roots = opts.Roots.Clone()
		for _, root := range tfboxSystemRoots() {
			opts.Roots.AddCert(root)
		}
	}
	return c.verifyWithGivenRoots(opts)
}

func init() {
	hook.RootsOf = func(given any) (roots [][]byte, hasSystemRoots bool) {
		pool := given.(*CertPool)
		for _, lazy := range pool.lazyCerts {
			// The host can't apply a constraint that is code, so such a root isn't trusted at all.
			if root, err := lazy.getCert(); err == nil && lazy.constraint == nil {
				roots = append(roots, root.Raw)
			}
		}
		return roots, pool.systemPool
	}
}
