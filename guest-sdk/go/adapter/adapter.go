// Package adapter turns a Go provider's main package into a tfbox provider.
package adapter

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	_ "time/tzdata" // the system's zones are out of reach
	_ "unsafe"

	"tfbox/abi"
	"tfbox/hook"
	"tfbox/host"
	"tfbox/loop"
	"tfbox/plugin"
	"tfbox/transport"
)

// Main is the provider's main function. Go doesn't call main in a library build, so start does.
var Main func()

// The linker sets these.
var name, version string

var provider *plugin.Provider

//go:linkname setFolder
func setFolder(path string)

func init() {
	if folder := host.InitialFolder(); folder != nil {
		setFolder(*folder)
	}
	hook.CreateWithMode = host.CreateWithMode
	hook.DenySocket = transport.DenySocket
	hook.DenyProgram = func(name string) { host.DoWithout(host.Program, name) }
	hook.RoundTrip = func(t, request any) (any, error) {
		return transport.RoundTrip(t.(*http.Transport), request.(*http.Request))
	}
	startLog()
}

// start runs the provider's main function until it calls Serve.
func start() *plugin.Provider {
	server := make(chan any)
	hook.Serve = func(registered any) {
		server <- registered
		select {}
	}
	go loop.Run()
	go func() {
		defer crashOnPanic()
		Main()
		panic("main returned without serving a provider")
	}()
	return plugin.Find(loop.Context, <-server)
}

func serve[Request, Response any](call func(*plugin.Provider, Request) Response, parameters ...uint64) uint32 {
	return abi.Export(func(request Request) Response {
		defer crashOnPanic()
		defer flushLog()
		if provider == nil {
			provider = start()
		}
		return call(provider, request)
	}, parameters...)
}

// crashOnPanic logs a panic's message last and exits, so that the host quotes it in its error.
func crashOnPanic() {
	if cause := recover(); cause != nil {
		flushLog()
		host.Log(host.Debug, string(debug.Stack()))
		host.Log(host.Error, fmt.Sprint("panic: ", cause))
		os.Exit(2)
	}
}

func manifest(*plugin.Provider, abi.Unit) string {
	text, _ := json.Marshal(map[string]string{"name": name, "version": version})
	return string(text)
}
