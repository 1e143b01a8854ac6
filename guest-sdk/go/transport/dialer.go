package transport

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"tfbox/loop"
)

// probes holds the first attempt of each dialer that is being probed, by its goroutines' tag. The
// context can't carry this, because many dialers discard their context.
var (
	probes    sync.Map
	lastProbe atomic.Uint32
)

type attempt struct{ network, address string }

// dialsTheURLsHost probes a transport's dialer. One that stays in memory, or connects to a Unix
// socket or a tunnel, doesn't mean the server that the URL names.
func dialsTheURLsHost(transport *http.Transport, request *http.Request) bool {
	if transport.DialContext == nil && transport.Dial == nil {
		return true
	}
	port := request.URL.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[request.URL.Scheme]
	}
	address := net.JoinHostPort(request.URL.Hostname(), port)
	found, tag := new(atomic.Pointer[attempt]), lastProbe.Add(1)%(1<<30)+1
	probes.Store(tag, found)
	defer probes.Delete(tag)
	defer loop.Current().WithTag(tag).Set()()

	var connection net.Conn
	var err error
	if transport.DialContext != nil {
		connection, err = transport.DialContext(context.WithoutCancel(request.Context()), "tcp", address)
	} else {
		connection, err = transport.Dial("tcp", address)
	}
	if err == nil && connection != nil {
		connection.Close()
		return false
	}
	first := found.Load()
	return first != nil && (*first == attempt{"tcp", address} || *first == attempt{"dns", request.URL.Hostname()})
}

var errProbe = errors.New("the sandbox is only asking where this dialer connects to")

// CatchProbe records an attempt to connect and returns an error, if the goroutine is being probed.
func CatchProbe(network, address string) error {
	found, isProbe := probes.Load(loop.Current().Tag())
	if !isProbe {
		return nil
	}
	found.(*atomic.Pointer[attempt]).CompareAndSwap(nil, &attempt{network, address})
	return errProbe
}
