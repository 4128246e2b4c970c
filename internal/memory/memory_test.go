package memory

import (
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

func TestParse(t *testing.T) {
	all, err := Parse("100%")
	if err != nil || all < 1<<20 {
		t.Fatalf("all the memory is %d, %v", all, err)
	}
	for text, want := range map[string]int64{"2GiB": 2 << 30, "50MB": 50e6, "0": 1, "0%": 1, "50%": all / 2, "200%": 2 * all} {
		if got, err := Parse(text); got != want || err != nil {
			t.Errorf("%s is %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestAvailable(t *testing.T) {
	unknown := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	for name, test := range map[string]struct {
		container, machine memlimit.Provider
		want               uint64
	}{
		"a small container":      {memlimit.Limit(2), memlimit.Limit(16), 2},
		"a container too large":  {memlimit.Limit(64), memlimit.Limit(16), 16},
		"no container":           {unknown, memlimit.Limit(16), 16},
		"an unknown machine":     {memlimit.Limit(2), unknown, 2},
		"neither gives an error": {unknown, unknown, 0},
	} {
		if got, err := available(test.container, test.machine); got != test.want || (err != nil) != (got == 0) {
			t.Errorf("%s: got %d, %v; want %d", name, got, err, test.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{"", "%", "-1%", "NaN%", "Inf%", "1e300%", "-5", "9EiB", "lots"} {
		if size, err := Parse(text); err == nil {
			f.Errorf("%q is taken as %d", text, size)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if size, err := Parse(text); err == nil && size < 1 {
			t.Errorf("%q is taken as %d", text, size)
		}
	})
}
