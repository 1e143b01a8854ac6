package transport

import (
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"sync"

	"tfbox/host"
)

// parsed caches certificates by their DER. A provider sees only a few, but with every response.
var (
	parsed  = map[string]*x509.Certificate{}
	parsing sync.Mutex
)

const mostParsed = 64

// connectionState returns the TLS state that the host exposes, which is the server's certificates.
func connectionState(to *url.URL) *tls.ConnectionState {
	if to.Scheme != "https" {
		return nil
	}
	parsing.Lock()
	defer parsing.Unlock()
	if len(parsed) > mostParsed {
		clear(parsed)
	}
	state := &tls.ConnectionState{HandshakeComplete: true, ServerName: to.Hostname()}
	for _, der := range host.PeerCertificates("https://" + to.Host) {
		if parsed[string(der)] == nil {
			parsed[string(der)], _ = x509.ParseCertificate(der)
		}
		if certificate := parsed[string(der)]; certificate != nil {
			state.PeerCertificates = append(state.PeerCertificates, certificate)
		}
	}
	return state
}
