package throttle

import (
	"fmt"
	"net/netip"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"
	"weak"
)

func TestMemoryOfFailuresIsBounded(t *testing.T) {
	throttle := New()
	for i := range 2 * maxRemembered {
		throttle.Failed(NewAttempt(netip.Addr{}, fmt.Sprint(i), Fingerprint{}))
	}
	if len(throttle.failures) != maxRemembered {
		t.Fatalf("%d sources are remembered", len(throttle.failures))
	}
}

func TestNamesAreNotKept(t *testing.T) {
	throttle, name := New(), strings.Repeat("x", 64<<10)
	kept := weak.Make(unsafe.StringData(name))
	throttle.Failed(NewAttempt(netip.Addr{}, name, Fingerprint{}))
	if runtime.GC(); kept.Value() != nil || len(throttle.failures) != 1 {
		t.Error("the failure must be remembered, and the name not")
	}
}

func TestOnlyAFloodOfRefusalsWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle, start := New(), time.Now()
		for range PromptRefusals {
			throttle.BeforeRefusal()
		}
		prompt := time.Since(start)
		if throttle.BeforeRefusal(); prompt != 0 || time.Since(start) != Pause {
			t.Errorf("the first refusals took %v, and one more %v", prompt, time.Since(start)-prompt)
		}
	})
}
