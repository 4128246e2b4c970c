//go:build linux

package main

import (
	"sync/atomic"
	"testing"
)

func TestLedger(t *testing.T) {
	l := ledger{issued: new(atomic.Int64)}
	l.issued.Store(3)
	for _, step := range []struct {
		name      string
		body      []byte
		marked    bool
		wantError bool
		missing   int64
	}{
		{"out of order", body(2), false, false, 2},
		{"a marked repeat", body(2), true, false, 2},
		{"an unmarked repeat", body(2), false, true, 2},
		{"cut short", body(1)[:2*numberWidth], false, true, 2},
		{"never sent", body(3), false, true, 2},
		{"empty", nil, false, true, 2},
		{"marked, though it is the first", body(0), true, false, 1},
	} {
		if err := l.record(step.body, step.marked); (err != nil) != step.wantError || l.missing() != step.missing {
			t.Errorf("%s: got %v, with %d missing", step.name, err, l.missing())
		}
	}
}

func TestGauge(t *testing.T) {
	for _, test := range []struct {
		name  string
		at    func(i int) int
		after float64
		level bool
	}{
		{"warms up", func(i int) int { return min(i, 100) }, 0, true},
		{"rises and falls", func(i int) int { return 100 + i%30*4 }, 0, true},
		{"leaks", func(i int) int { return 100 + i/10 }, 0, false},
		{"keeps too much", func(int) int { return 100 }, 4, false},
	} {
		g := gauge{slack: 5, kept: 3}
		for i := range samples {
			g.series = append(g.series, float64(test.at(i)))
		}
		if err := g.judge(test.after); (err == nil) != test.level {
			t.Errorf("%s: got %v", test.name, err)
		}
	}
}
