// Package adapter turns a Go provider's main package into a tfbox provider.
package adapter

import (
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync"
	"syscall"
	_ "time/tzdata" // the system's zones are out of reach
	_ "unsafe"

	"tfbox/abi"
	"tfbox/contract"
	"tfbox/hook"
	"tfbox/host"
	"tfbox/loop"
	"tfbox/plugin"
	"tfbox/system"
	"tfbox/transport"
)

// Main is the provider's main function. Go doesn't call main in a library build, so start does.
var Main func()

// The linker sets these.
var name, version string

//go:linkname setFolder
func setFolder(path string)

func init() {
	if folder := host.InitialFolder(); folder != nil {
		setFolder(*folder)
	}
	hook.CreateWithMode = host.CreateWithMode
	hook.SystemRoots = host.SystemRoots
	hook.Inherit = loop.Inherit
	hook.DenyListening = func(network, address string) { host.DoWithout(host.Socket, network+" "+address) }
	hook.Connect = func(ctx any, network, address string) (hook.Socket, string, string, error) {
		if err := transport.CatchProbe(network, address); err != nil {
			return nil, "", "", err
		}
		return system.Connect(ctx.(context.Context), network, address)
	}
	hook.Resolve = func(ctx any, name string) ([]string, error) {
		if err := transport.CatchProbe("dns", name); err != nil {
			return nil, err
		}
		return system.Resolve(ctx.(context.Context), name)
	}
	hook.Run = func(ctx any, command hook.Command) (hook.Exit, error) {
		return system.Run(ctx.(context.Context), command)
	}
	hook.RoundTrip = func(t, request any) (any, error) {
		return transport.RoundTrip(t.(*http.Transport), request.(*http.Request))
	}
	startLog()
	hook.FirstEnvironment = syscall.Environ()
}

//go:wasmexport tfbox:process/server@1.0.0#serve
func serve() { loop.Run(answer) }

// provider runs the provider's main function until it calls Serve.
var provider = sync.OnceValue(func() *plugin.Provider {
	server := make(chan any)
	hook.Serve = func(registered any) {
		server <- registered
		select {}
	}
	go func() {
		Main()
		panic("main returned without serving a provider")
	}()
	return plugin.Find(<-server)
})

// answer turns a panic into the failure of one call. Natively it would end them all.
func answer(ctx context.Context, request *contract.Request) (response contract.Response) {
	defer func() {
		flushLog()
		if cause := recover(); cause != nil {
			host.Log(host.Debug, string(debug.Stack()))
			response = abi.With[contract.Response]("Crashed", fmt.Sprint("panic: ", cause))
		}
	}()
	allowMoreGarbage()
	return abi.With[contract.Response](dispatch(provider().With(ctx), request))
}
