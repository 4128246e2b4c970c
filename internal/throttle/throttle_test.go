package throttle

import (
	"fmt"
	"testing"
)

func TestMemoryOfFailuresIsBounded(t *testing.T) {
	throttle := New()
	for i := range 2 * maxRemembered {
		throttle.Failed(Attempt{source: source{user: fmt.Sprint(i)}})
	}
	if len(throttle.failures) != maxRemembered {
		t.Fatalf("%d sources are remembered", len(throttle.failures))
	}
}
