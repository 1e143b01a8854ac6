package net

import (
	"context"
	"errors"
	"net/netip"
	"runtime"
	"syscall"
	"tfbox/hook"
	"time"
)

var (
	errNotStarted   = errors.New("the sandbox has no network before the provider has started")
	errLocalAddress = errors.New("the sandbox can't connect from a local address of the provider's choice")
	errOwnServer    = errors.New("the sandbox can't look up a name on a DNS server of the provider's choice")
)

// tfboxDial leaves the name for the host to resolve, so that the address it checks is the one it dials.
func (d *Dialer) tfboxDial(ctx context.Context, network, address string) (Conn, error) {
	if deadline := d.deadline(ctx, time.Now()); !deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	var fd *netFD
	err := d.tfboxCheck(address)
	if err == nil {
		fd, err = tfboxConnect(ctx, network, address)
	}
	if err != nil {
		return nil, &OpError{Op: "dial", Net: network, Addr: tfboxAddress{network, address}, Err: err}
	}
	switch fd.raddr.(type) {
	case *TCPAddr:
		return &TCPConn{conn{fd}}, nil
	case *UDPAddr:
		return newUDPConn(fd), nil
	}
	return newUnixConn(fd), nil
}

// tfboxCheck refuses the settings without which the dial would reach another server, or reach it
// from another address.
func (d *Dialer) tfboxCheck(address string) error {
	if local, ok := d.LocalAddr.(sockaddr); ok && !local.isWildcard() {
		return errLocalAddress
	}
	if host, _, err := SplitHostPort(address); err == nil && ParseIP(host) == nil && d.Resolver.tfboxHasOwnServer() {
		return errOwnServer
	}
	return nil
}

func (r *Resolver) tfboxHasOwnServer() bool { return r != nil && r.Dial != nil }

func tfboxConnect(ctx context.Context, network, address string) (*netFD, error) {
	fd := &netFD{net: network, family: syscall.AF_INET, sotype: syscall.SOCK_STREAM, isConnected: true}
	transport := network
	switch network {
	case "tcp", "tcp4", "tcp6":
		transport = "tcp"
	case "udp", "udp4", "udp6":
		transport, fd.sotype = "udp", syscall.SOCK_DGRAM
	case "unix":
		fd.family = syscall.AF_UNIX
	default:
		return nil, UnknownNetworkError(network)
	}
	if hook.Connect == nil {
		return nil, errNotStarted
	}
	socket, local, remote, err := hook.Connect(ctx, transport, address)
	if err != nil {
		return nil, mapErr(err)
	}
	parse := func(text string) Addr {
		at, _ := netip.ParseAddrPort(text)
		switch {
		case transport == "unix":
			return &UnixAddr{Name: text, Net: network}
		case at.Addr().Is6():
			fd.family = syscall.AF_INET6
		}
		if transport == "udp" {
			return UDPAddrFromAddrPort(at)
		}
		return TCPAddrFromAddrPort(at)
	}
	fd.laddr, fd.raddr = parse(local), parse(remote)
	fd.fakeNetFD = &fakeNetFD{Socket: socket, family: fd.family, peer: fd.raddr.(sockaddr),
		readDeadline: makePipeDeadline(), writeDeadline: makePipeDeadline()}
	runtime.SetFinalizer(fd, (*netFD).Close)
	return fd, nil
}

type tfboxAddress struct{ network, address string }

func (a tfboxAddress) Network() string { return a.network }
func (a tfboxAddress) String() string  { return a.address }

func (r *Resolver) tfboxLookupHost(ctx context.Context, host string) ([]string, error) {
	if r.tfboxHasOwnServer() {
		return nil, newDNSError(errOwnServer, host, "")
	}
	if hook.Resolve == nil {
		return nil, newDNSError(errNotStarted, host, "")
	}
	addresses, err := hook.Resolve(ctx, host)
	if errors.Is(err, syscall.ENOENT) {
		err = errNoSuchHost
	}
	if err != nil {
		return nil, newDNSError(mapErr(err), host, "")
	}
	return addresses, nil
}

func (r *Resolver) tfboxLookupIP(ctx context.Context, network, host string) (found []IPAddr, err error) {
	addresses, err := r.tfboxLookupHost(ctx, host)
	for _, address := range addresses {
		ip, version := ParseIP(address), ipVersion(network)
		if version == 0 || (version == '4') == (ip.To4() != nil) {
			found = append(found, IPAddr{IP: ip})
		}
	}
	if err == nil && len(found) == 0 {
		err = newDNSError(errNoSuchHost, host, "")
	}
	return found, err
}
