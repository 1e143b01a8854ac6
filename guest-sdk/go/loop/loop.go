// Package loop runs each of the host's calls as a goroutine, and lets goroutines wait for the host
// without blocking each other. An instance has one thread, so it blocks in the host only once every
// goroutine waits.
package loop

import (
	"context"
	"slices"
	"sync"
	_ "unsafe"

	"tfbox/abi"
	"tfbox/contract"
	"tfbox/host"
)

type waiter struct {
	call     uint32
	pollable host.Pollable
	ready    chan struct{}
}

var (
	// lock guards waiters and calls, and is held while the loop waits in the host.
	lock    sync.Mutex
	waiters []*waiter
)

// awaitTurn blocks until no other goroutine can run, or they have had their time slice. timer is
// the nanoseconds for which the loop may block, or -1 if there is no limit.
//
//go:linkname awaitTurn
func awaitTurn() (timer int64, isIdle bool)

// Run answers the host's calls with serve, and never returns.
func Run(serve func(context.Context, *contract.Request) contract.Response) {
	inbox := host.SubscribeToEvents()
	for {
		timer, isIdle := awaitTurn()
		if windDown(timer, isIdle) {
			timer = 0
		}
		if !poll(inbox, timer) {
			continue
		}
		for _, event := range host.TakeEvents() {
			switch abi.Active(&event) {
			case "Begin":
				begin(uint32(event.Begin.Call), func(ctx context.Context) contract.Response {
					return serve(ctx, &event.Begin.Request)
				})
			case "Stop":
				stop(uint32(event.Stop))
			default:
				isRetired = true
			}
		}
	}
}

// poll wakes the waiters that are ready, and reports whether the inbox is.
func poll(inbox host.Pollable, timer int64) (hasEvents bool) {
	lock.Lock()
	defer lock.Unlock()
	pollables := make([]host.Pollable, 0, len(waiters)+2)
	for _, w := range waiters {
		pollables = append(pollables, w.pollable)
	}
	pollables = append(pollables, inbox)
	if timer >= 0 {
		alarm := host.After(uint64(timer))
		defer alarm.Drop()
		pollables = append(pollables, alarm)
	}
	for _, position := range host.Poll(pollables) {
		if int(position) < len(waiters) {
			close(waiters[position].ready)
			waiters[position] = nil
		}
		hasEvents = hasEvents || int(position) == len(waiters)
	}
	forget(nil)
	return hasEvents
}

func forget(w *waiter) {
	waiters = slices.DeleteFunc(waiters, func(other *waiter) bool { return other == w })
}

// Await waits until a pollable is ready, and drops it.
func Await(ctx context.Context, pollable host.Pollable) error {
	if await(Current().call(), pollable, ctx.Done(), nil) {
		return nil
	}
	return context.Cause(ctx)
}

// AwaitUnless is like Await, and returns false if either channel is closed first. A stopped call's
// context is cancelled without regard to this wait.
func AwaitUnless(pollable host.Pollable, one, other <-chan struct{}) bool {
	return await(0, pollable, one, other)
}

func await(call uint32, pollable host.Pollable, one, other <-chan struct{}) bool {
	w := &waiter{call, pollable, make(chan struct{})}
	lock.Lock()
	waiters = append(waiters, w)
	lock.Unlock()
	defer pollable.Drop()
	select {
	case <-w.ready:
		return true
	case <-one:
	case <-other:
	}
	lock.Lock()
	defer lock.Unlock()
	forget(w)
	return false
}
