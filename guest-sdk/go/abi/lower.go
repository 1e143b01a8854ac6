package abi

import (
	"encoding/binary"
	"reflect"
	"strings"
	"unsafe"
)

// lowering keeps memory alive until the host has read it, since the garbage collector ignores
// integer addresses.
type lowering struct{ alive []unsafe.Pointer }

func (l *lowering) keep(data unsafe.Pointer) uint32 {
	l.alive = append(l.alive, data)
	return uint32(uintptr(data))
}

// allocate returns memory that is aligned for any type.
func (l *lowering) allocate(size uint32) uint32 {
	return l.keep(unsafe.Pointer(&make([]uint64, size/8+1)[0]))
}

func put(address, size uint32, value uint64) {
	var digits [8]byte
	binary.LittleEndian.PutUint64(digits[:], value)
	copy(memory(address, size), digits[:])
}

func (l *lowering) store(value reflect.Value, address uint32) {
	shape := layoutOf(value.Type())
	switch {
	case value.Kind() == reflect.Pointer:
		if !value.IsNil() {
			put(address, 1, 1)
			l.store(value.Elem(), address+shape.offsets[0])
		}
	case shape.isVariant:
		chosen := value.Field(0).Field(0).Uint()
		put(address, 1, chosen)
		l.store(value.Field(1+int(chosen)), address+shape.offsets[0])
	case value.Kind() == reflect.Struct:
		for i, offset := range shape.offsets {
			l.store(value.Field(i), address+offset)
		}
	case isList(value.Type()):
		start, length := l.storeList(value)
		put(address, 8, uint64(length)<<32|uint64(start))
	case value.CanInt():
		put(address, shape.size, uint64(value.Int()))
	case value.CanUint():
		put(address, shape.size, value.Uint())
	case value.Bool():
		put(address, 1, 1)
	}
}

func (l *lowering) storeList(list reflect.Value) (start uint32, length int) {
	switch {
	case list.Kind() == reflect.String:
		text := Text(list.String())
		return l.keep(unsafe.Pointer(unsafe.StringData(text))), len(text)
	case list.Type().Elem().Kind() == reflect.Uint8:
		return l.keep(list.UnsafePointer()), list.Len()
	}
	size := layoutOf(list.Type().Elem()).size
	start = l.allocate(size * uint32(list.Len()))
	for i := range list.Len() {
		l.store(list.Index(i), start+uint32(i)*size)
	}
	return start, list.Len()
}

// Text replaces invalid UTF-8 in a string, because the host traps on it.
func Text(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
