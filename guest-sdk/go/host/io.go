package host

import (
	"unsafe"

	"tfbox/abi"
)

// Pollable, InputStream and OutputStream are handles. Each must be dropped before its parent.
type (
	Pollable     uint32
	InputStream  uint32
	OutputStream uint32
)

type streamError struct {
	abi.Variant
	Failed uint32
	Closed abi.Unit
}

// isEnd reports whether the stream closed normally, and frees the error's handle.
func (e streamError) isEnd() bool {
	if e.Case == 0 {
		dropError(e.Failed)
	}
	return e.Case == 1
}

// Poll blocks the whole instance until at least one pollable is ready, and returns the indexes of
// the ready ones.
func Poll(pollables []Pollable) []uint32 {
	return abi.Import[[]uint32](func(result uint32) {
		poll(unsafe.Pointer(&pollables[0]), uint32(len(pollables)), result)
	})
}

func (p Pollable) Drop() { dropPollable(p) }

// Read returns the bytes that are available without blocking, which may be none.
func (s InputStream) Read() (chunk []byte, isOpen, isWhole bool) {
	const most = 1 << 20
	got := abi.Import[abi.Result[[]byte, streamError]](func(result uint32) { read(s, most, result) })
	return got.Ok, !got.Failed(), !got.Failed() || got.Err.isEnd()
}

func (s InputStream) Subscribe() Pollable { return subscribeInput(s) }
func (s InputStream) Drop()               { dropInput(s) }

// Write writes as many bytes as the stream accepts without blocking, which may be none.
func (s OutputStream) Write(content []byte) (written int, isOpen bool) {
	room := abi.Import[abi.Result[uint64, streamError]](func(result uint32) { checkWrite(s, result) })
	if room.Failed() {
		room.Err.isEnd()
		return 0, false
	}
	if written = int(min(room.Ok, uint64(len(content)))); written == 0 {
		return 0, true
	}
	wrote := abi.Import[abi.Result[abi.Unit, streamError]](func(result uint32) {
		write(s, abi.Start(content), uint32(written), result)
	})
	if wrote.Failed() {
		wrote.Err.isEnd()
	}
	return written, !wrote.Failed()
}

func (s OutputStream) Subscribe() Pollable { return subscribeOutput(s) }
func (s OutputStream) Drop()               { dropOutput(s) }

// After returns a pollable that is ready once the time has passed.
//
//go:wasmimport wasi:clocks/monotonic-clock@0.2.12 subscribe-duration
func After(nanoseconds uint64) Pollable

//go:wasmimport wasi:io/poll@0.2.12 poll
func poll(pollables unsafe.Pointer, length, result uint32)

//go:wasmimport wasi:io/poll@0.2.12 [resource-drop]pollable
func dropPollable(Pollable)

//go:wasmimport wasi:io/error@0.2.12 [resource-drop]error
func dropError(uint32)

//go:wasmimport wasi:io/streams@0.2.12 [method]input-stream.read
func read(stream InputStream, most uint64, result uint32)

//go:wasmimport wasi:io/streams@0.2.12 [method]input-stream.subscribe
func subscribeInput(InputStream) Pollable

//go:wasmimport wasi:io/streams@0.2.12 [resource-drop]input-stream
func dropInput(InputStream)

//go:wasmimport wasi:io/streams@0.2.12 [method]output-stream.check-write
func checkWrite(stream OutputStream, result uint32)

//go:wasmimport wasi:io/streams@0.2.12 [method]output-stream.write
func write(stream OutputStream, content unsafe.Pointer, length, result uint32)

//go:wasmimport wasi:io/streams@0.2.12 [method]output-stream.subscribe
func subscribeOutput(OutputStream) Pollable

//go:wasmimport wasi:io/streams@0.2.12 [resource-drop]output-stream
func dropOutput(OutputStream)
