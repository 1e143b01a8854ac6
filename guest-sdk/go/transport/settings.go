package transport

import (
	"crypto/tls"
	"net/http"
	"strings"

	"tfbox/host"
)

// checkSettings asks the host to tell the user about each transport setting that won't be applied.
func checkSettings(transport *http.Transport, request *http.Request) error {
	if transport.Proxy != nil {
		if proxy, _ := transport.Proxy(request); proxy != nil {
			host.DoWithout(host.Proxy, proxy.Scheme+"://"+proxy.Host)
		}
	}
	isHTTPS := request.URL.Scheme == "https"
	if isHTTPS && transport.TLSClientConfig != nil && !checkTLS(transport.TLSClientConfig, request) {
		return refusal{}
	}
	if request.Host != "" && !isSameHost(request.Host, request.URL.Host) && !host.DoWithout(host.HostHeader, request.Host) {
		return refusal{}
	}
	if isHTTPS && (transport.DialTLSContext != nil || transport.DialTLS != nil) {
		host.DoWithout(host.TLSOption, "its own TLS dialer")
	}
	return nil
}

func isSameHost(a, b string) bool {
	bare := func(host string) string { return strings.TrimSuffix(strings.TrimSuffix(host, ":443"), ":80") }
	return strings.EqualFold(bare(a), bare(b))
}

func checkTLS(config *tls.Config, request *http.Request) bool {
	server := request.URL.Host
	if config.InsecureSkipVerify {
		host.DoWithout(host.TLSInsecure, server)
	}
	for _, option := range []struct {
		name  string
		isSet bool
	}{
		{"the server name " + config.ServerName, config.ServerName != "" && config.ServerName != request.URL.Hostname()},
		{"TLS 1.3 or later", config.MinVersion > tls.VersionTLS12},
		{"a highest version of TLS", config.MaxVersion != 0 && config.MaxVersion < tls.VersionTLS13},
		{"its list of cipher suites", len(config.CipherSuites) > 0},
		{"its list of curves", len(config.CurvePreferences) > 0},
		{"an encrypted client hello", len(config.EncryptedClientHelloConfigList) > 0},
	} {
		if option.isSet {
			host.DoWithout(host.TLSOption, option.name)
		}
	}
	// The system pool is empty in the sandbox, so a copy of it doesn't count as custom roots.
	hasRoots := config.RootCAs != nil && len(config.RootCAs.Subjects()) > 0
	judges := hasRoots || config.VerifyPeerCertificate != nil || config.VerifyConnection != nil
	hasCertificate := len(config.Certificates) > 0 || config.GetClientCertificate != nil
	mayGo := !judges || host.DoWithout(host.TLSAuthority, server)
	return (!hasCertificate || host.DoWithout(host.TLSClientCertificate, server)) && mayGo
}
