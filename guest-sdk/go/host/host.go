// Package host binds the interfaces that the host offers, and the parts of WASI 0.2 that Go's standard
// library doesn't expose.
package host

import (
	"errors"
	"syscall"

	"tfbox/abi"
)

type Level uint8

const (
	Trace Level = iota
	Debug
	Info
	Warn
	Error
)

// Facility is a feature that the sandbox doesn't provide.
type Facility uint32

const (
	Socket Facility = iota
	Program
	Proxy
	TLSInsecure
	TLSAuthority
	TLSClientCertificate
	TLSOption
	HostHeader
)

func Log(level Level, message string) { log(uint32(level), abi.Text(message)) }

// LogLevel returns nil if the log is off.
func LogLevel() *Level { return abi.Import[*Level](func(result uint32) { logLevel(result) }) }

// DoWithout asks the host to tell the user that a facility is unavailable, and reports whether the
// provider may continue without it.
func DoWithout(what Facility, subject string) bool {
	return doWithout(uint32(what), abi.Text(subject))
}

// PeerCertificates returns the DER certificate chain of the latest response from a URL's server.
func PeerCertificates(url string) [][]byte {
	return abi.Import[[][]byte](func(result uint32) { peerCertificates(abi.Text(url), result) })
}

func CreateWithMode(path string, isFolder bool, mode uint32) error {
	type failure struct {
		abi.Variant
		NoFolder, Denied abi.Unit
		Other            string
	}
	made := abi.Import[abi.Result[abi.Unit, failure]](func(result uint32) {
		createWithMode(abi.Text(path), isFolder, mode, result)
	})
	if !made.Failed() {
		return nil
	}
	return []error{syscall.ENOENT, syscall.EACCES, errors.New(made.Err.Other)}[made.Err.Case]
}

// InitialFolder returns the root module's folder.
func InitialFolder() *string { return abi.Import[*string](func(result uint32) { initialCwd(result) }) }

//go:wasmimport tfbox:provider/host@1.0.0 log
func log(level uint32, message string)

//go:wasmimport tfbox:provider/host@1.0.0 log-level
func logLevel(result uint32)

//go:wasmimport tfbox:provider/host@1.0.0 do-without
func doWithout(what uint32, subject string) bool

//go:wasmimport tfbox:provider/host@1.0.0 peer-certificates
func peerCertificates(url string, result uint32)

//go:wasmimport tfbox:provider/host@1.0.0 create-with-mode
func createWithMode(path string, isFolder bool, mode, result uint32)

//go:wasmimport wasi:cli/environment@0.2.12 initial-cwd
func initialCwd(result uint32)
