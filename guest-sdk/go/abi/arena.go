package abi

import (
	_ "os" // whose start makes the preview-1 adapter take its memory
	"unsafe"
)

// The host asks for memory when Go can't allocate: before its runtime is up, and inside calls
// during which a collection would trap. So it gets memory that Go doesn't manage, which is used
// again once every value in it has been copied out.
var (
	firstChunk       [32 << 10]uint64
	start, next, end uint32
	holds            = 1
)

// What was handed out so far is the preview-1 adapter's, for good.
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
