package loadtest

import (
	"math"
	"math/bits"
	"time"
)

const (
	// precision gives each doubling 64 buckets, so a figure is within 1% of the truth.
	precision = 6
	longest   = 1<<40 - 1 // nanoseconds: about 18 minutes
)

// A Histogram counts durations in constant time and space.
type Histogram struct {
	counts [(40 - precision + 1) << precision]int64
}

// Record counts one duration.
func (h *Histogram) Record(d time.Duration) {
	n := uint64(min(max(d, 0), longest))
	shift := max(bits.Len64(n)-precision-1, 0)
	h.counts[shift<<precision+int(n>>shift)]++
}

// Merge adds the counts of other.
func (h *Histogram) Merge(other *Histogram) {
	for i, count := range &other.counts {
		h.counts[i] += count
	}
}

// Percentile returns the duration that p percent of those recorded do not
// exceed, or 0 if there are none.
func (h *Histogram) Percentile(p float64) time.Duration {
	var total int64
	for _, count := range &h.counts {
		total += count
	}
	rank := max(int64(math.Ceil(float64(total)*p/100)), 1)
	for i, count := range &h.counts {
		if rank -= count; rank <= 0 {
			shift := max(i>>precision-1, 0)
			return time.Duration(i-shift<<precision)<<shift + 1<<shift>>1
		}
	}
	return 0
}
