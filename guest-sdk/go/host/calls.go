package host

import (
	"tfbox/abi"
	"tfbox/contract"
)

// TakeEvents returns the events that have arrived, without waiting.
func TakeEvents() []contract.Event {
	return abi.Import[[]contract.Event](func(result uint32) { takeEvents(result) })
}

// Respond ends a call.
func Respond(call uint32, response contract.Response) {
	type answer struct {
		Call     uint64
		Response contract.Response
	}
	abi.Lend([]answer{{uint64(call), response}}, func(list []uint32) { respond(list[0], list[1]) })
}

// SubscribeToEvents returns a pollable that is ready whenever there are events.
//
//go:wasmimport tfbox:process/calls@1.0.0 subscribe
func SubscribeToEvents() Pollable

// CutShort tells the host that the present call is about to abandon its work.
//
//go:wasmimport tfbox:process/calls@1.0.0 cut-short
func CutShort()

//go:wasmimport tfbox:process/calls@1.0.0 take-events
func takeEvents(result uint32)

//go:wasmimport tfbox:process/calls@1.0.0 respond
func respond(answers, length uint32)
