package runtime

import "unsafe"

// tfboxTimeSlice is how long goroutines may run before the adapter's loop gets a turn.
const tfboxTimeSlice = 10e6

var (
	// tfboxLoop is the loop's goroutine while it waits for its turn.
	tfboxLoop guintptr
	// tfboxLoopID is that goroutine's id, once it has started.
	tfboxLoopID uint64
	// tfboxLoopDue is when that turn comes, even if other goroutines can still run.
	tfboxLoopDue   int64
	tfboxIsIdle    bool
	tfboxNextTimer int64
	tfboxSkipped   int64
)

func beforeIdle(_, nextTimer int64) (*g, bool) {
	loop := tfboxLoop.ptr()
	tfboxLoop, tfboxIsIdle, tfboxNextTimer = 0, true, nextTimer
	return loop, false
}

func tfboxOverdueLoop() *g {
	if tfboxLoop == 0 || hostNanotime() < tfboxLoopDue {
		return nil
	}
	loop := tfboxLoop.ptr()
	tfboxLoop, tfboxIsIdle = 0, false
	casgstatus(loop, _Gwaiting, _Grunnable)
	return loop
}

// tfboxPreemptIfOverdue is called by the allocator. The goroutine yields once it has its memory.
func tfboxPreemptIfOverdue() {
	if running := getg().m.curg; running != nil && tfboxLoopID != 0 && running.goid != tfboxLoopID && hostNanotime() > tfboxLoopDue {
		running.preempt = true
	}
}

//go:linkname tfboxAwaitTurn tfbox/loop.awaitTurn
func tfboxAwaitTurn() (timer int64, isIdle bool) {
	park := func(gp *g, _ unsafe.Pointer) bool {
		tfboxLoop.set(gp)
		return true
	}
	tfboxLoopID, tfboxLoopDue = getg().goid, hostNanotime()+tfboxTimeSlice
	gopark(park, nil, waitReasonIOWait, traceBlockGeneric, 1)
	switch {
	case !tfboxIsIdle:
		return 0, false
	case tfboxNextTimer == 0:
		return -1, true
	}
	return max(tfboxNextTimer-nanotime(), 0), true
}

//go:linkname tfboxSkipTime tfbox/loop.skipTime
func tfboxSkipTime(nanoseconds int64) { tfboxSkipped += nanoseconds }

func nanotime1() int64 { return hostNanotime() + tfboxSkipped }

//go:linkname tfboxSetHeapMinimum tfbox/adapter.setHeapMinimum
func tfboxSetHeapMinimum(bytes uint64) { gcController.heapMinimum = bytes }

// tfboxGrow is sbrk without a stack check. The host traps if memory would exceed its limit.
//
//go:linkname tfboxGrow tfbox/abi.grow
//go:nosplit
func tfboxGrow(size uint32) uint32 {
	start := bloc
	bloc += alignUp(uintptr(size), physPageSize)
	if bloc > blocMax {
		if growMemory(int32((bloc-blocMax)/physPageSize)) < 0 {
			throw("out of memory")
		}
		blocMax = bloc
	}
	return uint32(start)
}
