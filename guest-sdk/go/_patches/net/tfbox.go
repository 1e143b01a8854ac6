package net

import (
	"errors"
	"tfbox/hook"
)

func tfboxDeny(action, network, address string) error {
	if hook.DenySocket != nil {
		hook.DenySocket(network, address)
	}
	cause := errors.New(address + ": the sandbox has no sockets")
	return &OpError{Op: action, Net: network, Err: cause}
}

func tfboxDenyBetween(network string, local, remote sockaddr) error {
	if remote != nil {
		return tfboxDeny("dial", network, remote.String())
	}
	if local != nil {
		return tfboxDeny("listen", network, local.String())
	}
	return tfboxDeny("open", network, "")
}
