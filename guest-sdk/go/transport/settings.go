package transport

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strings"

	"tfbox/host"
)

// checkSettings has the host tell the user of each setting of a transport that won't hold.
func checkSettings(transport *http.Transport, request *http.Request) error {
	if transport.Proxy != nil {
		if proxy, _ := transport.Proxy(request); proxy != nil {
			host.DoWithout(host.Proxy, proxy.Scheme+"://"+proxy.Host)
		}
	}
	isHTTPS := request.URL.Scheme == "https"
	if !dialsDirectly(transport, request) ||
		isHTTPS && transport.TLSClientConfig != nil && !checkTLS(transport.TLSClientConfig, request) {
		return refusal{}
	}
	if request.Host != "" && !isSameHost(request.Host, request.URL.Host) {
		return errOtherHost(request)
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

// The policy judges the URL's host, so the Host header can't name another.
func errOtherHost(request *http.Request) error {
	return &net.AddrError{Addr: request.Host, Err: "the sandbox sends no Host header but the URL's"}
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
	} {
		if option.isSet {
			host.DoWithout(host.TLSOption, option.name)
		}
	}
	// The system's pool is empty in the sandbox, so a copy of it asks for nothing.
	hasRoots := config.RootCAs != nil && len(config.RootCAs.Subjects()) > 0
	judges := hasRoots || config.VerifyPeerCertificate != nil || config.VerifyConnection != nil
	hasCertificate := len(config.Certificates) > 0 || config.GetClientCertificate != nil
	mayGo := !judges || host.DoWithout(host.TLSAuthority, server)
	return (!hasCertificate || host.DoWithout(host.TLSClientCertificate, server)) && mayGo
}

// probes holds, for each dialer that is being tried, where it has asked to connect. Many dialers
// drop their context, so that can't carry it.
var probes = map[*attempt]struct{}{}

type attempt struct{ network, address string }

// dialsDirectly says whether a transport's own dialer goes to the request's host. One that goes to
// a Unix socket or a tunnel means another server than the URL does.
func dialsDirectly(transport *http.Transport, request *http.Request) bool {
	port := request.URL.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[request.URL.Scheme]
	}
	address := net.JoinHostPort(request.URL.Hostname(), port)
	found := &attempt{}
	probes[found] = struct{}{}
	defer delete(probes, found)
	switch {
	case transport.DialContext != nil:
		transport.DialContext(context.WithoutCancel(request.Context()), "tcp", address)
	case transport.Dial != nil:
		transport.Dial("tcp", address)
	default:
		return true
	}
	switch *found {
	case attempt{found.network, address}, attempt{"dns", request.URL.Hostname()}:
		return true
	case attempt{}:
		return host.DoWithout(host.Socket, "the provider's own dialer, for "+address)
	}
	return host.DoWithout(host.Socket, found.network+" "+found.address)
}

// DenySocket is the hook of that name.
func DenySocket(network, address string) {
	if len(probes) == 0 {
		host.DoWithout(host.Socket, network+" "+address)
	}
	for found := range probes {
		if *found == (attempt{}) {
			*found = attempt{network, address}
		}
	}
}
