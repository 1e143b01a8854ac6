package transport

import (
	"context"
	"net"
	"net/http"

	"tfbox/host"
)

// route is where a transport's custom dialer connects to.
type route int

const (
	toTheURLsHost route = iota
	// The dialer returns a connection inside the provider, as httputil.DumpRequestOut's does.
	inMemory
	// The dialer connects to a Unix socket or a tunnel, and so not to the URL's server.
	elsewhere
)

// probes records the address that each dialer being probed tried to connect to. The context can't
// carry this, because many dialers discard their context.
var probes = map[*attempt]struct{}{}

type attempt struct{ network, address string }

// routeOf probes a transport's dialer. If the dialer doesn't connect to the URL's server or stay in
// memory, the host tells the user.
func routeOf(transport *http.Transport, request *http.Request) route {
	port := request.URL.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[request.URL.Scheme]
	}
	address := net.JoinHostPort(request.URL.Hostname(), port)
	found := &attempt{}
	probes[found] = struct{}{}
	defer delete(probes, found)
	var connection net.Conn
	var err error
	switch {
	case transport.DialContext != nil:
		connection, err = transport.DialContext(context.WithoutCancel(request.Context()), "tcp", address)
	case transport.Dial != nil:
		connection, err = transport.Dial("tcp", address)
	default:
		return toTheURLsHost
	}
	if err == nil && connection != nil {
		connection.Close()
		return inMemory
	}
	switch *found {
	case attempt{found.network, address}, attempt{"dns", request.URL.Hostname()}:
		return toTheURLsHost
	case attempt{}:
		host.DoWithout(host.Socket, "the provider's own dialer, for "+address)
	default:
		host.DoWithout(host.Socket, found.network+" "+found.address)
	}
	return elsewhere
}

// DenySocket implements hook.DenySocket. During a probe, it records the attempt instead of
// reporting it.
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
