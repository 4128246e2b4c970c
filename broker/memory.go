package broker

import (
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// memoryCheck is how many milliseconds pass between looks at the memory.
const memoryCheck = 250

// A memoryWatch raises the alarm when the process takes more than its limit.
type memoryWatch struct {
	broker     *Broker
	limit      uint64 // 0 is none
	reminder   reminder
	collected  int64 // when it last had garbage collected
	collecting atomic.Bool

	uncommitted, unfinished Pot
}

// SetMemoryLimit replaces [Config.MemoryLimit] until the broker stops.
func (b *Broker) SetMemoryLimit(bytes uint64) {
	b.begin()
	defer b.end()
	b.memory.limit = bytes
	b.memory.divide()
	b.memory.remind()
}

func (w *memoryWatch) remind() {
	b := w.broker
	low := w.limit > 0 && memoryInUse() > w.limit
	b.setAlarm(lowOnMemory, low)
	// With publishers blocked, nothing else would make the runtime give memory back.
	if low && b.now-w.collected >= 4*memoryCheck && w.collecting.CompareAndSwap(false, true) {
		w.collected = b.now
		go func() {
			debug.FreeOSMemory()
			w.collecting.Store(false)
		}()
	}
	if w.limit > 0 {
		b.remindBy(&w.reminder, b.now+memoryCheck, w)
	}
}

// memoryInUse returns what the Go runtime holds of the system's memory.
func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}
