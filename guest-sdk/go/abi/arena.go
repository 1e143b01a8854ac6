package abi

import (
	_ "os" // whose start makes the preview-1 adapter take its memory
	"unsafe"
)

// The host asks for memory when Go can't allocate: before the Go runtime has started, and inside
// calls during which garbage collection would trap. The host therefore gets memory from this arena,
// which Go doesn't manage. The arena is reused once every value in it has been copied out.
var (
	firstChunk       [32 << 10]uint64
	start, next, end uint32
	holds            int
)

// Everything allocated so far belongs to the preview-1 adapter, and must never be reused.
func init() { start = next }

//go:linkname grow
func grow(size uint32) uint32

//go:wasmexport cabi_realloc
//go:nosplit
func reallocate(_, _, align, size uint32) uint32 {
	if end == 0 {
		next = uint32(uintptr(unsafe.Pointer(&firstChunk)))
		start, end = next, next+uint32(unsafe.Sizeof(firstChunk))
	}
	address := alignUp(next, align)
	if uint64(address)+uint64(size) > uint64(end) {
		length := alignUp(max(size, 2*(end-start)), 8)
		address = grow(length)
		start, end = address, address+length
	}
	next = address + size
	return address
}

func hold() { holds++ }

func release() {
	if holds--; holds == 0 {
		next = start
	}
}
