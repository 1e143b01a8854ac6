// Package hook is how the patched packages reach the adapter, which imports them. It imports
// nothing, so any package can use it. Until the adapter has started, a hook is nil.
package hook

var (
	// Print takes what is written to standard output or error.
	Print func(output []byte)
	// CreateWithMode makes a file or a folder, or narrows a file's mode.
	CreateWithMode func(path string, isFolder bool, mode uint32) error
	// DenySocket tells the user of an attempt.
	DenySocket func(network, address string)
	// DenyProgram tells the user of an attempt.
	DenyProgram func(name string)
	// RoundTrip is (*http.Transport).RoundTrip.
	RoundTrip func(transport, request any) (response any, err error)
	// Serve takes the provider's gRPC server, and never returns.
	Serve func(server any)
)
