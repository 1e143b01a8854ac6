package adapter

import (
	"runtime/metrics"
	"sync"
	"time"
	_ "unsafe"
)

//go:linkname setHeapMinimum
func setHeapMinimum(bytes uint64)

const (
	heapStep    = 4 << 20
	largestHeap = 32 << 20
	// shortestCycle is the least time between collections that leaves the heap's size alone.
	shortestCycle = 100 * time.Millisecond
)

var heap struct {
	sync.Mutex
	minimum, cycles uint64
	counted         time.Time
}

// allowMoreGarbage trades memory for time in a busy instance. The SDKs make much garbage, and from
// Go's heap of 4 MB collecting it is a quarter of their time. An alias with little to do stays small.
func allowMoreGarbage() {
	heap.Lock()
	defer heap.Unlock()
	sample := []metrics.Sample{{Name: "/gc/cycles/total:gc-cycles"}}
	metrics.Read(sample)
	cycles := sample[0].Value.Uint64()
	if cycles == heap.cycles {
		return
	}
	if time.Since(heap.counted)/time.Duration(cycles-heap.cycles) < shortestCycle {
		heap.minimum = min(max(heap.minimum, heapStep)+heapStep, largestHeap)
		setHeapMinimum(heap.minimum)
	}
	heap.cycles, heap.counted = cycles, time.Now()
}
