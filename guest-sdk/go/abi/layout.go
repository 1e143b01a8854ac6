// Package abi converts Go values to and from the component model's canonical ABI.
//
// A WIT record or tuple is a struct, an option is a pointer, and a list is a slice. An enum, or a
// set of up to eight flags, is a uint8, and a handle is a uint32. A variant is a struct that starts
// with a [Variant] and has a field for each case.
package abi

import (
	"reflect"
	"sync"
)

// Variant holds the zero-based index of the active case among the struct's other fields.
type Variant struct{ Case uint8 }

// Unit is the field of a case that has no payload.
type Unit struct{}

// Result is WIT's result.
type Result[T, E any] struct {
	Variant
	Ok  T
	Err E
}

// Ok makes a result that succeeded.
func Ok[T, E any](value T) Result[T, E] { return Result[T, E]{Ok: value} }

// Err makes a result that failed.
func Err[T, E any](cause E) Result[T, E] { return Result[T, E]{Variant: Variant{1}, Err: cause} }

// Failed says whether the result is an error.
func (r Result[T, E]) Failed() bool { return r.Case == 1 }

// layout is a type's memory layout.
type layout struct {
	size, align uint32
	// A record's offsets, or the one offset of a variant's or an option's payload.
	offsets   []uint32
	isVariant bool
}

var layouts sync.Map

func layoutOf(t reflect.Type) *layout {
	known, ok := layouts.Load(t)
	if !ok {
		known, _ = layouts.LoadOrStore(t, measure(t))
	}
	return known.(*layout)
}

func isList(t reflect.Type) bool { return t.Kind() == reflect.String || t.Kind() == reflect.Slice }

func measure(t reflect.Type) *layout {
	switch t.Kind() {
	case reflect.String, reflect.Slice:
		return &layout{size: 8, align: 4}
	case reflect.Pointer:
		return measureVariant([]*layout{layoutOf(t.Elem())})
	case reflect.Struct:
		var fields []*layout
		for i := range t.NumField() {
			fields = append(fields, layoutOf(t.Field(i).Type))
		}
		if len(fields) > 0 && t.Field(0).Type == reflect.TypeFor[Variant]() {
			return measureVariant(fields[1:])
		}
		return measureRecord(fields)
	default:
		return &layout{size: uint32(t.Size()), align: uint32(t.Size())}
	}
}

func measureRecord(fields []*layout) *layout {
	record := &layout{align: 1}
	for _, field := range fields {
		offset := alignUp(record.size, field.align)
		record.offsets = append(record.offsets, offset)
		record.size, record.align = offset+field.size, max(record.align, field.align)
	}
	record.size = alignUp(record.size, record.align)
	return record
}

func measureVariant(cases []*layout) *layout {
	widest := layout{align: 1}
	for _, payload := range cases {
		widest.size = max(widest.size, payload.size)
		widest.align = max(widest.align, payload.align)
	}
	return &layout{
		size:      alignUp(widest.align+widest.size, widest.align),
		align:     widest.align,
		offsets:   []uint32{widest.align},
		isVariant: true,
	}
}

//go:nosplit
func alignUp(offset, align uint32) uint32 { return (offset + align - 1) &^ (align - 1) }
