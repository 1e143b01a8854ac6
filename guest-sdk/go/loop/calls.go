package loop

import (
	"context"
	"slices"
	"sync/atomic"
	_ "unsafe"

	"tfbox/contract"
	"tfbox/host"
)

const (
	// mostHurries is enough to use up a provider's retries. A loop that never ends must not spin,
	// nor drain a rate limiter that other calls need.
	mostHurries = 300
	// mostBusyTurns bounds how long a stopped call keeps its context while the instance is never idle.
	mostBusyTurns = 20
)

type call struct {
	id                 uint32
	cancel             context.CancelFunc
	hasEndedWell       atomic.Bool
	isCancelled        bool
	busyTurns, hurries int
}

var (
	calls = map[uint32]*call{}
	// stopped holds the calls that the host has stopped and that haven't returned.
	stopped []*call
	// isRetired is set once only stopped calls are left, and the host will send no more.
	isRetired bool
)

// hurry brings all of a call's timers forward so that the first is due now, and reports whether
// there was one to wait for.
//
//go:linkname hurry
func hurry(call uint32) bool

//go:linkname skipTime
func skipTime(nanoseconds int64)

func begin(id uint32, serve func(context.Context) contract.Response) {
	c := &call{id: id}
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), callKey{}, c))
	c.cancel = cancel
	lock.Lock()
	calls[id] = c
	lock.Unlock()
	go func() {
		setLabel(uint64(Label(id) | isHandler))
		host.Respond(id, serve(ctx))
		lock.Lock()
		defer lock.Unlock()
		delete(calls, id)
		c.hasEndedWell.Store(!slices.Contains(stopped, c))
		stopped = slices.DeleteFunc(stopped, func(other *call) bool { return other == c })
	}()
}

func stop(id uint32) {
	lock.Lock()
	defer lock.Unlock()
	if c := calls[id]; c != nil {
		stopped = append(stopped, c)
	}
}

// windDown helps stopped calls to return, and reports whether it has let a goroutine run. It
// cancels a call's context, and then skips its sleeps. Even code that ignores its context then
// exhausts its retries at once, releases its mutexes and returns what it has created.
func windDown(timer int64, isIdle bool) (hasWoken bool) {
	lock.Lock()
	defer lock.Unlock()
	for _, c := range stopped {
		c.busyTurns++
		switch {
		case c.isWaiting(), !isIdle && c.busyTurns < mostBusyTurns:
		case !c.isCancelled:
			c.cutShort()
			hasWoken = true
		case !isRetired && c.hurries < mostHurries && hurry(c.id):
			c.hurries++
			hasWoken = true
		}
	}
	// Moving the clock also ends a loop that watches it. That would harm other calls, if any were left.
	if isRetired && isIdle && !hasWoken && timer > 0 && !slices.ContainsFunc(stopped, (*call).isWaiting) {
		skipTime(timer)
		return true
	}
	return hasWoken
}

// isWaiting keeps a call's context alive while a write may still get its reply.
func (c *call) isWaiting() bool {
	return slices.ContainsFunc(waiters, func(w *waiter) bool { return w.call == c.id })
}

func (c *call) cutShort() {
	defer Label(c.id).Set()()
	host.CutShort()
	c.isCancelled = true
	c.cancel()
}

// CheckForStop cancels the present call's context if the host has stopped it. Call it after a
// denial, since a loop that retries without sleeping is never idle.
func CheckForStop() {
	lock.Lock()
	defer lock.Unlock()
	if c := calls[Current().call()]; slices.Contains(stopped, c) && !c.isCancelled && !c.isWaiting() {
		c.cutShort()
	}
}
