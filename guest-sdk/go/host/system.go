package host

import (
	"errors"
	"os"
	"syscall"

	"tfbox/abi"
	"tfbox/hook"
)

// These are the handles of the contract's system interface.
type (
	Job        uint32
	Connection uint32
)

// Transports is in the order of the contract's enum.
var Transports = []string{"tcp", "udp", "unix"}

// TLSSettings mirrors the contract's record.
type TLSSettings struct {
	Roots          [][]byte
	HasSystemRoots bool
	ServerName     string
	Chain          [][]byte
	Key            []byte
}

func (s *TLSSettings) use() {
	abi.Lend(*s, func(w []uint32) { useTLS(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8]) })
}

// SystemRoots returns the machine's root certificates, in DER.
func SystemRoots() [][]byte { return abi.Import[[][]byte](func(result uint32) { systemRoots(result) }) }

// Outcome is the result of a job.
type Outcome struct {
	abi.Variant
	Sent      abi.Unit
	Received  []byte
	Addresses []string
	Connected struct {
		Connection    Connection
		Local, Remote string
	}
	Exited hook.Exit
}

// ErrDenied is the error for what the policy or a stop refuses. Retrying can't help.
var ErrDenied = errors.New("the sandbox denied it")

// Finish may be called once, when the job is ready. It drops the job.
func (j Job) Finish() (Outcome, error) {
	type failure struct {
		Kind    uint8
		Message string
	}
	defer j.Drop()
	result := abi.Import[*abi.Result[Outcome, failure]](func(result uint32) { finishJob(j, result) })
	if !result.Failed() {
		return result.Ok, nil
	}
	return Outcome{}, []error{
		ErrDenied, syscall.ENOENT, syscall.ECONNREFUSED, syscall.ECONNRESET, os.ErrDeadlineExceeded,
		errors.New(result.Err.Message),
	}[result.Err.Kind]
}

func (j Job) Subscribe() Pollable { return subscribeJob(j) }
func (j Job) Drop()               { dropJob(j) }

func Connect(transport int, address string) Job { return connect(uint32(transport), abi.Text(address)) }
func Resolve(name string) Job                   { return resolve(abi.Text(name)) }

func Run(command hook.Command) (job Job) {
	abi.Lend(command, func(w []uint32) { job = run(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]) })
	return job
}

// MostPerSend is the contract's limit.
const MostPerSend = 64 << 10

func (c Connection) Send(content []byte, isForAnyCall bool) Job {
	return sendBytes(c, string(content), isForAnyCall)
}

func (c Connection) Receive() Job  { return receive(c) }
func (c Connection) ShutDown() Job { return shutDown(c) }
func (c Connection) Drop()         { dropSocket(c) }

//go:wasmimport tfbox:process/system@1.0.0 system-roots
func systemRoots(result uint32)

//go:wasmimport tfbox:process/system@1.0.0 use-tls
func useTLS(roots, rootCount, hasSystemRoots, name, nameLength, chain, chainLength, key, keyLength uint32)

//go:wasmimport tfbox:process/system@1.0.0 [method]job.subscribe
func subscribeJob(Job) Pollable

//go:wasmimport tfbox:process/system@1.0.0 [method]job.finish
func finishJob(job Job, result uint32)

//go:wasmimport tfbox:process/system@1.0.0 [resource-drop]job
func dropJob(Job)

//go:wasmimport tfbox:process/system@1.0.0 connect
func connect(transport uint32, address string) Job

//go:wasmimport tfbox:process/system@1.0.0 resolve
func resolve(name string) Job

//go:wasmimport tfbox:process/system@1.0.0 run
func run(words, wordCount, variables, variableCount, folder, folderLength, input, inputLength uint32) Job

//go:wasmimport tfbox:process/system@1.0.0 [method]socket.send
func sendBytes(connection Connection, content string, isForAnyCall bool) Job

//go:wasmimport tfbox:process/system@1.0.0 [method]socket.receive
func receive(Connection) Job

//go:wasmimport tfbox:process/system@1.0.0 [method]socket.shut-down
func shutDown(Connection) Job

//go:wasmimport tfbox:process/system@1.0.0 [resource-drop]socket
func dropSocket(Connection)
