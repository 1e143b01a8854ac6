// Package hook lets the patched packages and the adapter call each other without an import cycle.
// It imports nothing, so any package can use it. A hook that the adapter sets is nil until it has
// started, and each ctx is a context.Context.
package hook

var (
	// Print receives everything written to standard output or standard error.
	Print func(output []byte)
	// CreateWithMode creates a file or a folder, or removes permissions from a file.
	CreateWithMode func(path string, isFolder bool, mode uint32) error
	// Inherit makes a function run as part of the present call, on whichever goroutine.
	Inherit func(func()) func()
	// Connect opens a "tcp", "udp" or "unix" socket.
	Connect func(ctx any, transport, address string) (socket Socket, local, remote string, err error)
	// Resolve returns a name's IP addresses.
	Resolve func(ctx any, name string) ([]string, error)
	// DenyListening tells the user that the provider tried to listen.
	DenyListening func(network, address string)
	// Run runs a program to its end.
	Run func(ctx any, command Command) (Exit, error)
	// Signal reports whether a program with this id is running, and with shouldKill ends it.
	Signal func(pid int, shouldKill bool) bool
	// FirstEnvironment holds the variables that a program gets from the host, and not from here.
	FirstEnvironment []string
	// SystemRoots returns the machine's root certificates, in DER.
	SystemRoots func() [][]byte
	// RootsOf returns what a *x509.CertPool holds.
	RootsOf func(pool any) (roots [][]byte, hasSystemRoots bool)
	// RoundTrip replaces (*http.Transport).RoundTrip.
	RoundTrip func(transport, request any) (response any, err error)
	// Serve takes the provider's gRPC server, and never returns.
	Serve func(server any)
)

// Socket is a connection. A call fails with os.ErrDeadlineExceeded once its deadline is closed.
type Socket interface {
	Receive(into []byte, deadline <-chan struct{}) (int, error)
	Send(content []byte, deadline <-chan struct{}) (int, error)
	ShutDown() error
	Close() error
}

// Command mirrors the contract's record, field for field.
type Command struct {
	Words, Variables []string
	Folder           string
	Input            []byte
}

// Exit mirrors the contract's record, field for field.
type Exit struct {
	Status         uint8
	Output, Errors []byte
}
