package abi

import (
	"reflect"
	"runtime"
	"unsafe"
)

// The canonical ABI passes a longer parameter list as a single address.
const mostFlatParameters = 16

// The latest export's result, which the host reads once the export has returned.
var returned lowering

// Export serves a call from the host, and returns the address of its result.
func Export[Request, Response any](serve func(Request) Response, parameters ...uint64) uint32 {
	var request Request
	into := reflect.ValueOf(&request).Elem()
	if layoutOf(into.Type()).flat > mostFlatParameters {
		load(into, uint32(parameters[0]))
	} else {
		loadFlat(into, parameters)
	}
	returned = lowering{}
	release()

	response := reflect.ValueOf(serve(request))
	address := returned.allocate(layoutOf(response.Type()).size)
	returned.store(response, address)
	hold() // for the next call's parameters
	return address
}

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

// Start returns a pointer to the first element of a list of numbers.
func Start[T byte | uint32](list []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(list)) }
