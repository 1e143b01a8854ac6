package abi

import (
	"reflect"
	"runtime"
	"unsafe"
)

// Import calls a host function that writes its result to the given address, and decodes the result.
func Import[T any](call func(result uint32)) (result T) {
	var area lowering
	into := reflect.ValueOf(&result).Elem()
	address := area.allocate(layoutOf(into.Type()).size)
	hold()
	call(address)
	load(into, address)
	release()
	runtime.KeepAlive(area.alive)
	return result
}

// Lend encodes a value for as long as call runs, and gives it the 32-bit words of the encoding. For
// a record of only lists, strings and booleans, those are also its flattened parameters.
func Lend(value any, call func(words []uint32)) {
	var area lowering
	size := layoutOf(reflect.TypeOf(value)).size
	address := area.allocate(size)
	area.store(reflect.ValueOf(value), address)
	call(unsafe.Slice((*uint32)(unsafe.Add(nil, address)), size/4))
	runtime.KeepAlive(area.alive)
}

// Start returns a pointer to the first element of a list of numbers.
func Start[T byte | uint32](list []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(list)) }
