package transport

import (
	"crypto/tls"
	"crypto/x509"
	"net/url"

	"tfbox/host"
)

// By their DER. A provider meets few, and each with every reply.
var parsed = map[string]*x509.Certificate{}

const mostParsed = 64

// connectionState has what the host tells of a connection: the server's certificates.
func connectionState(to *url.URL) *tls.ConnectionState {
	if to.Scheme != "https" {
		return nil
	}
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
