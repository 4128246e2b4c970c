package gctune

import "testing"

func TestPercent(t *testing.T) {
	for _, test := range []struct {
		name            string
		live, scannable uint64
		want            int
	}{
		{"before the first collection", 0, 0, 800},
		{"small heap", 16 << 20, 8 << 20, 200},
		{"many queues", 400 << 20, 300 << 20, 100},
		{"many keys", 400 << 20, 1 << 20, 12},
	} {
		if got := percent(test.live, test.scannable); got != test.want {
			t.Errorf("%s: got %d%%, want %d%%", test.name, got, test.want)
		}
	}
}
