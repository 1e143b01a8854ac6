package loop

import (
	"context"
	_ "unsafe"
)

// Label says what a goroutine works for. A new goroutine has the label of the one that made it.
// The low 32 bits are the call, the top bit marks the call's own goroutine, and the rest is a tag.
type Label uint64

const isHandler Label = 1 << 63

//go:linkname getLabel
func getLabel() uint64

//go:linkname setLabel
func setLabel(label uint64)

// Current returns the label of the running goroutine.
func Current() Label { return Label(getLabel()) }

func (l Label) call() uint32 { return uint32(l) }

// IsHandler reports whether this is the goroutine that the call began on. Any other may be a
// worker that serves several calls.
func (l Label) IsHandler() bool { return l&isHandler != 0 }

// Tag returns the number that WithTag has set, or zero.
func (l Label) Tag() uint32 { return uint32(l &^ isHandler >> 32) }

// WithTag returns the label with a number below 2^31, by which goroutines can be told apart.
func (l Label) WithTag(tag uint32) Label { return l&isHandler | Label(tag)<<32 | Label(l.call()) }

// Set gives the running goroutine this label, until the returned function is called.
func (l Label) Set() (restore func()) {
	before := getLabel()
	setLabel(uint64(l))
	return func() { setLabel(before) }
}

type callKey struct{}

// Enter makes the running goroutine work for the call that a context comes from, until the
// returned function is called. It does nothing if that call has ended, or on a call's own goroutine,
// since many providers keep a context in the client that all calls share.
func Enter(ctx context.Context) (restore func()) {
	if c, ok := ctx.Value(callKey{}).(*call); ok && !Current().IsHandler() && c.id != Current().call() && !c.hasEndedWell.Load() {
		return Label(c.id).Set()
	}
	return func() {}
}

// Inherit makes a function run with the present label, on whichever goroutine.
func Inherit(f func()) func() {
	label := Current() &^ isHandler
	return func() {
		setLabel(uint64(label))
		f()
	}
}
