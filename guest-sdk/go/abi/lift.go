package abi

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"unsafe"
)

func memory(address, length uint32) []byte {
	if length == 0 {
		return nil
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, address)), length)
}

func word(address, size uint32) uint64 {
	var digits [8]byte
	copy(digits[:], memory(address, size))
	return binary.LittleEndian.Uint64(digits[:])
}

// load copies a value out of memory.
func load(into reflect.Value, address uint32) {
	shape := layoutOf(into.Type())
	switch {
	case shape.isVariant:
		if payload := choose(into, word(address, 1)); payload.IsValid() {
			load(payload, address+shape.offsets[0])
		}
	case into.Kind() == reflect.Struct:
		for i, offset := range shape.offsets {
			load(into.Field(i), address+offset)
		}
	case isList(into.Type()):
		loadList(into, uint32(word(address, 4)), uint32(word(address+4, 4)))
	default:
		setScalar(into, word(address, shape.size))
	}
}

// choose sets the case of a variant or option, and returns the destination for its payload.
func choose(into reflect.Value, chosen uint64) reflect.Value {
	if into.Kind() == reflect.Struct {
		into.Field(0).Field(0).SetUint(chosen)
		return into.Field(1 + int(chosen))
	}
	if chosen == 1 {
		into.Set(reflect.New(into.Type().Elem()))
	}
	return into.Elem()
}

func loadList(into reflect.Value, address, length uint32) {
	switch {
	case into.Kind() == reflect.String:
		into.SetString(string(memory(address, length)))
	case into.Type().Elem().Kind() == reflect.Uint8:
		into.SetBytes(bytes.Clone(memory(address, length)))
	default:
		into.Set(reflect.MakeSlice(into.Type(), int(length), int(length)))
		size := layoutOf(into.Type().Elem()).size
		for i := range length {
			load(into.Index(int(i)), address+i*size)
		}
	}
}

func setScalar(into reflect.Value, value uint64) {
	switch {
	case into.CanInt():
		into.SetInt(int64(value))
	case into.CanUint():
		into.SetUint(value)
	default:
		into.SetBool(value != 0)
	}
}
