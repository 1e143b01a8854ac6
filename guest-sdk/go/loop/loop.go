// Package loop lets goroutines wait for the host without blocking each other. An instance has one
// thread, so it blocks in the host only once every goroutine waits.
//
// The loop also shuts a provider down gracefully. When the host is stopping the operation, the loop
// cancels [Context] and then skips every sleep. Even code that ignores its context then exhausts
// its retries at once, and returns what it has created.
package loop

import (
	"context"
	"math"
	"slices"
	_ "unsafe"

	"tfbox/host"
)

// Context is the parent context of all provider calls. It can stay cancelled, because the host
// never reuses an instance that it has stopped.
var Context, stop = context.WithCancel(context.Background())

type waiter struct {
	pollable host.Pollable
	ready    chan struct{}
}

// waiters needs no lock, because there is one thread and no preemption between calls.
var waiters []*waiter

// awaitIdle blocks until no other goroutine can run. It returns the nanoseconds until the next
// timer, or -1 if there is no timer.
//
//go:linkname awaitIdle
func awaitIdle() int64

//go:linkname skipTime
func skipTime(nanoseconds int64)

// Run runs the event loop, and never returns.
func Run() {
	for {
		timer := awaitIdle()
		switch {
		case len(waiters) > 0:
			poll(timer)
		case timer < 0 && Context.Err() != nil:
			// Nothing will wake the provider, and the host is about to drop it.
			never := host.After(math.MaxInt64)
			host.Poll([]host.Pollable{never})
		case host.Sleep(uint64(timer) & math.MaxInt64):
		case Context.Err() == nil:
			stop()
		default:
			skipTime(timer)
		}
	}
}

func poll(timer int64) {
	polled := slices.Clone(waiters)
	pollables := make([]host.Pollable, 0, len(polled)+1)
	for _, w := range polled {
		pollables = append(pollables, w.pollable)
	}
	if timer >= 0 {
		pollables = append(pollables, host.After(uint64(timer)))
		defer pollables[len(polled)].Drop()
	}
	for _, position := range host.Poll(pollables) {
		if int(position) < len(polled) {
			forget(polled[position])
			close(polled[position].ready)
		}
	}
}

func forget(w *waiter) {
	waiters = slices.DeleteFunc(waiters, func(other *waiter) bool { return other == w })
}

// Await waits until a pollable is ready, and drops it.
func Await(ctx context.Context, pollable host.Pollable) error {
	w := &waiter{pollable, make(chan struct{})}
	waiters = append(waiters, w)
	defer pollable.Drop()
	select {
	case <-w.ready:
		return nil
	case <-ctx.Done():
		forget(w)
		return context.Cause(ctx)
	}
}

// CheckForStop cancels [Context] if the host is stopping the operation. Call it after the host
// denies a request. It does nothing while a goroutine waits for the host, so that an in-flight
// write still gets its response.
func CheckForStop() {
	if len(waiters) == 0 && !host.Sleep(0) {
		stop()
	}
}
