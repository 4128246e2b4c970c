package loadtest

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestPercentilesAreWithinOnePercent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Int64Range(0, longest), 1, 200).Draw(t, "values")
		var halves [2]Histogram
		for i, value := range values {
			halves[i%2].Record(time.Duration(value))
		}
		halves[0].Merge(&halves[1])
		slices.Sort(values)
		for _, p := range []float64{0, 50, 99, 100} {
			want := float64(values[max(int(math.Ceil(float64(len(values))*p/100))-1, 0)])
			if got := halves[0].Percentile(p); math.Abs(float64(got)-want) > want/100 {
				t.Fatalf("p%v is %d, want %v", p, got, want)
			}
		}
	})
}

func TestDurationsOutOfRangeAreClamped(t *testing.T) {
	var h Histogram
	h.Record(-time.Second)
	h.Record(time.Hour)
	if low, high := h.Percentile(50), h.Percentile(100); low != 0 || high.Round(time.Minute) != 18*time.Minute {
		t.Errorf("got %v and %v", low, high)
	}
}
