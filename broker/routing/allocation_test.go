//go:build !race

// The race detector makes sync.Pool drop what it is given.

package routing

import "testing"

func TestMatchByKeyAllocatesNothing(t *testing.T) {
	for kind, key := range map[string]string{Direct: "a.b.c.d", Fanout: "", Topic: "#.*.c.#", ConsistentHash: "1"} {
		router := routerWith(t, kind, nil, &binding{Key: key})
		var matched []*binding
		allocations := testing.AllocsPerRun(100, func() { matched = router.Match(matched[:0], "a.b.c.d", nil) })
		if allocations > 0 || len(matched) != 1 || !router.KeyOnly() {
			t.Errorf("%s: %v allocations, %d matches, KeyOnly %t", kind, allocations, len(matched), router.KeyOnly())
		}
	}
}
