package idempotency

import (
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestKeysLastTheWindowAndLittleLonger(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const length = 1000
		w := NewWindow(Limits{Window: length * time.Millisecond})
		added, now := map[Claim]int64{}, int64(0)
		for range 200 {
			now += rapid.Int64Range(0, 300).Draw(t, "step")
			w.Forget(now)
			claim := Claim{Key: KeyOf("user", "/", "key").At(rapid.IntRange(0, 9).Draw(t, "index"))}
			repeat, err := w.Check("user", claim)
			at, known := added[claim]
			if mustKnow, mayKnow := known && now <= at+length, known && now <= at+length*5/4; err != nil || mustKnow && !repeat || repeat && !mayKnow {
				t.Fatalf("at %d, a key of %d (added: %v) gave %v, %v", now, at, known, repeat, err)
			}
			if !repeat {
				w.Add("user", claim, w.Generation(now))
				added[claim] = now
			}
		}
	})
}

func TestRefusals(t *testing.T) {
	w, used := NewWindow(Limits{Quota: 1}), Claim{KeyOf("a", "/", "key"), 1}
	w.Add("a", used, w.Generation(0))
	for _, test := range []struct {
		user   string
		claim  Claim
		repeat bool
		err    error
	}{
		{"a", used, true, nil},
		{"a", Claim{used.Key, 2}, false, ErrReused},
		{"a", Claim{KeyOf("a", "/k", "ey"), 1}, false, ErrQuota},
		{"b", Claim{KeyOf("b", "/", "key"), 2}, false, nil},
	} {
		if repeat, err := w.Check(test.user, test.claim); repeat != test.repeat || !errors.Is(err, test.err) {
			t.Errorf("%+v: got %v, %v", test, repeat, err)
		}
	}
}

// BenchmarkFullWindow reports the memory of the default quota of keys, arriving
// evenly over a window.
func BenchmarkFullWindow(b *testing.B) {
	for b.Loop() {
		w := NewWindow(Limits{})
		for i := range int64(DefaultQuota) {
			w.Add("user", Claim{Key: KeyOf("user", "/", fmt.Sprint(i))}, w.Generation(i*w.length/DefaultQuota))
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		b.ReportMetric(float64(stats.HeapInuse>>20), "MiB")
		runtime.KeepAlive(w)
	}
}
