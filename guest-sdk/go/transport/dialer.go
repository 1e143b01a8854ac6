package transport

import (
	"context"
	"net"
	"net/http"

	"tfbox/host"
)

// route is where a transport's own dialer leads.
type route int

const (
	toTheURLsHost route = iota
	// To a connection inside the provider, as httputil.DumpRequestOut's does.
	inMemory
	// To a Unix socket or a tunnel, which means another server than the URL does.
	elsewhere
)

// probes holds, for each dialer that is being tried, where it has asked to connect. Many dialers
// drop their context, so that can't carry it.
var probes = map[*attempt]struct{}{}

type attempt struct{ network, address string }

// routeOf tries a transport's dialer, and has the host tell the user of one that leads elsewhere.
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
