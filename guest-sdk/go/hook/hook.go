// Package hook lets the patched packages call the adapter without an import cycle. It imports
// nothing, so any package can use it. Each hook is nil until the adapter has started.
package hook

var (
	// Print receives everything written to standard output or standard error.
	Print func(output []byte)
	// CreateWithMode creates a file or a folder, or removes permissions from a file.
	CreateWithMode func(path string, isFolder bool, mode uint32) error
	// DenySocket tells the user that the provider tried to open a socket.
	DenySocket func(network, address string)
	// DenyProgram tells the user that the provider tried to run a program.
	DenyProgram func(name string)
	// RoundTrip replaces (*http.Transport).RoundTrip.
	RoundTrip func(transport, request any) (response any, err error)
	// Serve takes the provider's gRPC server, and never returns.
	Serve func(server any)
)
