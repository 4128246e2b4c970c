// Package gctune fits Go's runtime to a server's work. It is for a main package:
// a library has no business changing these settings. It leaves alone whatever
// GOGC, GOMAXPROCS or GOMEMLIMIT sets.
package gctune

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// minHeadroom keeps a small heap from being collected hundreds of times a second.
const minHeadroom = 32 << 20

// Start applies the settings, for the rest of the process's life.
func Start() {
	// With one processor, a quick sync is over before the runtime lets anything
	// else run, so no batch forms and every message pays for its own.
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < 2 {
		runtime.GOMAXPROCS(2)
	}
	if os.Getenv("GOGC") == "" {
		retune()
		go releaseWhenIdle()
	}
}

// KeepBelow has the collector work harder near a limit, so that garbage alone
// does not reach it.
func KeepBelow(bytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bytes / 10 * 9)
	}
}

// retune runs again after every collection.
func retune() {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(samples)
	debug.SetGCPercent(percent(samples[0].Value.Uint64(), samples[1].Value.Uint64()))
	runtime.AddCleanup(new(*int), func(struct{}) { retune() }, struct{}{})
}

// releaseWhenIdle gives a burst's memory back within seconds, where the runtime
// would take minutes. It looks again later, as others let go of theirs meanwhile.
func releaseWhenIdle() {
	const idleRate, worthReleasing = 256 << 10, 16 << 20
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var last, released uint64
	var idleSeconds int
	for range time.Tick(time.Second) {
		metrics.Read(samples)
		allocated := samples[0].Value.Uint64()
		if idleSeconds++; allocated-last > idleRate {
			idleSeconds = 0
		}
		if last = allocated; allocated-released > worthReleasing && (idleSeconds == 4 || idleSeconds == 30) {
			runtime.GC() // The first of two empties the pools.
			if debug.FreeOSMemory(); idleSeconds == 30 {
				released = allocated
			}
		}
	}
}

// percent sizes the headroom by what a collection costs, which is scanning
// pointers. Go's default doubles the whole heap, though message bodies and
// idempotency keys have no pointers and cost a collection nothing.
func percent(live, scannable uint64) int {
	const smallestHeap = 4 << 20 // Go scales this by the percentage too.
	live = max(live, smallestHeap)
	return int(100 * max(minHeadroom, min(2*scannable, live), live/8) / live)
}
