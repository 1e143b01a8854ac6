package runtime

import _ "unsafe"

// A goroutine's label has its call in the low half. See tfbox/loop.Label for the rest.
const tfboxIsHandler = 1 << 63

var tfboxEntered uint32

//go:wasmimport tfbox:process/calls@1.0.0 enter
func tfboxHostEnter(call uint64)

// tfboxEnter tells the host whose goroutine runs next. Every request, file access and log line
// then belongs to the right call, and the host knows which call spins or crashes.
func tfboxEnter(gp *g) {
	if call := uint32(gp.tfboxLabel); call != tfboxEntered {
		tfboxEntered = call
		tfboxHostEnter(uint64(call))
	}
}

//go:linkname tfboxGetLabel tfbox/loop.getLabel
func tfboxGetLabel() uint64 { return getg().tfboxLabel }

//go:linkname tfboxSetLabel tfbox/loop.setLabel
func tfboxSetLabel(label uint64) {
	gp := getg()
	gp.tfboxLabel = label
	tfboxEnter(gp)
}

//go:linkname tfboxHurry tfbox/loop.hurry
func tfboxHurry(call uint32) bool {
	heap := &getg().m.p.ptr().timers.heap
	// The list is made first, since the heap may change while the allocator runs.
	own := make([]*timer, 0, len(*heap))
	first := int64(maxWhen)
	for _, entry := range *heap {
		if t := entry.timer; t.tfboxCall == call && t.when > 0 && len(own) < cap(own) {
			own, first = append(own, t), min(first, t.when)
		}
	}
	lead := first - nanotime()
	for _, t := range own {
		if lead > 0 && t.when > lead {
			t.reset(t.when-lead, t.period)
		}
	}
	return len(own) > 0 && lead > 0
}
