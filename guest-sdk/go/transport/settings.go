package transport

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"strings"

	"tfbox/hook"
	"tfbox/host"
)

// settingsOf returns the TLS settings for the host to apply, or nil if there are none. It asks the
// host to tell the user about each other setting of the transport.
func settingsOf(transport *http.Transport, request *http.Request) (*host.TLSSettings, error) {
	if transport.Proxy != nil {
		if proxy, _ := transport.Proxy(request); proxy != nil {
			host.DoWithout(host.Proxy, proxy.Scheme+"://"+proxy.Host)
		}
	}
	if request.Host != "" && !isSameHost(request.Host, request.URL.Host) && !host.DoWithout(host.HostHeader, request.Host) {
		return nil, refusal{}
	}
	if request.URL.Scheme != "https" {
		return nil, nil
	}
	if transport.DialTLSContext != nil || transport.DialTLS != nil {
		host.DoWithout(host.TLSOption, "its own TLS dialer")
	}
	if transport.TLSClientConfig == nil {
		return nil, nil
	}
	return tlsSettings(transport.TLSClientConfig, request)
}

func isSameHost(a, b string) bool {
	bare := func(host string) string { return strings.TrimSuffix(strings.TrimSuffix(host, ":443"), ":80") }
	return strings.EqualFold(bare(a), bare(b))
}

func tlsSettings(config *tls.Config, request *http.Request) (*host.TLSSettings, error) {
	server := request.URL.Host
	reportOptions(config, server)
	hasOwnCheck := config.VerifyPeerCertificate != nil || config.VerifyConnection != nil
	if hasOwnCheck && !host.DoWithout(host.TLSAuthority, server) {
		return nil, refusal{}
	}
	settings := &host.TLSSettings{HasSystemRoots: true}
	if config.RootCAs != nil {
		settings.Roots, settings.HasSystemRoots = hook.RootsOf(config.RootCAs)
	}
	if config.ServerName != request.URL.Hostname() {
		settings.ServerName = config.ServerName
	}
	certificate, err := clientCertificate(config)
	if err != nil {
		return nil, err
	}
	if certificate != nil && len(certificate.Certificate) > 0 {
		// A key that can only sign, such as one in a hardware module, can't be given to the host.
		if key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey); err == nil {
			settings.Chain, settings.Key = certificate.Certificate, key
		} else if !host.DoWithout(host.TLSClientCertificate, server) {
			return nil, refusal{}
		}
	}
	if settings.HasSystemRoots && len(settings.Roots) == 0 && settings.ServerName == "" && settings.Key == nil {
		return nil, nil
	}
	return settings, nil
}

func clientCertificate(config *tls.Config) (*tls.Certificate, error) {
	switch {
	case config.GetClientCertificate != nil:
		return config.GetClientCertificate(&tls.CertificateRequestInfo{
			Version: tls.VersionTLS13,
			SignatureSchemes: []tls.SignatureScheme{
				tls.ECDSAWithP256AndSHA256, tls.ECDSAWithP384AndSHA384, tls.ECDSAWithP521AndSHA512,
				tls.Ed25519, tls.PSSWithSHA256,
			},
		})
	case len(config.Certificates) > 0:
		return &config.Certificates[0], nil
	}
	return nil, nil
}

func reportOptions(config *tls.Config, server string) {
	if config.InsecureSkipVerify {
		host.DoWithout(host.TLSInsecure, server)
	}
	for _, option := range []struct {
		name  string
		isSet bool
	}{
		{"TLS 1.3 or later", config.MinVersion > tls.VersionTLS12},
		{"a highest version of TLS", config.MaxVersion != 0 && config.MaxVersion < tls.VersionTLS13},
		{"its list of cipher suites", len(config.CipherSuites) > 0},
		{"its list of curves", len(config.CurvePreferences) > 0},
		{"its client certificates after the first", len(config.Certificates) > 1},
		{"an encrypted client hello", len(config.EncryptedClientHelloConfigList) > 0},
	} {
		if option.isSet {
			host.DoWithout(host.TLSOption, option.name)
		}
	}
}
