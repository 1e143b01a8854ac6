// Package system gives the provider the sockets, name lookups and programs that the policy grants.
package system

import (
	"context"
	"slices"

	"tfbox/hook"
	"tfbox/host"
	"tfbox/loop"
)

func await(ctx context.Context, start func() host.Job) (host.Outcome, error) {
	if ctx.Err() != nil {
		return host.Outcome{}, ctx.Err()
	}
	defer loop.Enter(ctx)()
	job := start()
	if loop.Await(ctx, job.Subscribe()) != nil {
		job.Drop()
		return host.Outcome{}, ctx.Err()
	}
	return finish(job)
}

func finish(job host.Job) (host.Outcome, error) {
	outcome, err := job.Finish()
	if err == host.ErrDenied {
		loop.CheckForStop()
	}
	return outcome, err
}

// Connect implements hook.Connect.
func Connect(ctx context.Context, transport, address string) (hook.Socket, string, string, error) {
	outcome, err := await(ctx, func() host.Job { return host.Connect(slices.Index(host.Transports, transport), address) })
	if err != nil {
		return nil, "", "", err
	}
	made := outcome.Connected
	return newSocket(made.Connection, transport == "udp"), made.Local, made.Remote, nil
}

// Resolve implements hook.Resolve.
func Resolve(ctx context.Context, name string) ([]string, error) {
	outcome, err := await(ctx, func() host.Job { return host.Resolve(name) })
	return outcome.Addresses, err
}

// Run implements hook.Run.
func Run(ctx context.Context, command hook.Command) (hook.Exit, error) {
	outcome, err := await(ctx, func() host.Job { return host.Run(command) })
	return outcome.Exited, err
}
