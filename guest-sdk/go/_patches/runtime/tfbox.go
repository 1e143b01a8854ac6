package runtime

import "unsafe"

var (
	// tfboxIdler is the adapter's goroutine while it waits for all other goroutines to block.
	tfboxIdler     guintptr
	tfboxNextTimer int64
	tfboxSkipped   int64
)

func beforeIdle(_, nextTimer int64) (*g, bool) {
	idler := tfboxIdler.ptr()
	tfboxIdler, tfboxNextTimer = 0, nextTimer
	return idler, false
}

//go:linkname tfboxAwaitIdle tfbox/loop.awaitIdle
func tfboxAwaitIdle() int64 {
	park := func(gp *g, _ unsafe.Pointer) bool {
		tfboxIdler.set(gp)
		return true
	}
	gopark(park, nil, waitReasonIOWait, traceBlockGeneric, 1)
	if tfboxNextTimer == 0 {
		return -1
	}
	return max(tfboxNextTimer-nanotime(), 0)
}

//go:linkname tfboxSkipTime tfbox/loop.skipTime
func tfboxSkipTime(nanoseconds int64) { tfboxSkipped += nanoseconds }

func nanotime1() int64 { return hostNanotime() + tfboxSkipped }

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
