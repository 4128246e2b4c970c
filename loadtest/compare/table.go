//go:build linux

package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"postern/loadtest"
)

// middle returns the median over results, of which there is at least one.
func (f figure) middle(results []loadtest.Result) float64 {
	var values []float64
	for _, result := range results {
		values = append(values, f.of(result))
	}
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}

// median returns the median as text, which is empty if there are no results.
func (f figure) median(results ...loadtest.Result) string {
	if len(results) == 0 {
		return ""
	}
	return f.format(f.middle(results))
}

// A report is what the comparison prints. Each line of a table starts with a row's id.
type report struct {
	ratios, costs table
	method        string
}

type table [][]string

var (
	ratioHeading = []string{"Row", "Workload", "Postern", "Peer", "Its figure", "Ratio", "Target", "Result"}
	costHeading  = []string{"Row", "Server", "CPU for each", "Offered", "p50", "p99"}
)

func (r report) String() string {
	return r.method + "\n\n" + r.ratios.under(ratioHeading) + "\n" + r.costs.under(costHeading)
}

func (t table) under(heading []string) string {
	var text strings.Builder
	for _, cells := range append(table{heading, slices.Repeat([]string{"---"}, len(heading))}, t...) {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | "))
	}
	return text.String()
}

func (t *table) add(cells ...string) { *t = append(*t, cells) }

func tabulate(outcomes []outcome) (r report) {
	for _, o := range outcomes {
		for _, p := range o.peers {
			ours, theirs := o.flatOut[o.subject], o.flatOut[p.contender]
			var ratio, target, verdict string
			if p.target > 0 {
				target = fmt.Sprint(p.target, "×")
			}
			if ours != nil && theirs != nil {
				times := o.figure.middle(ours) / o.figure.middle(theirs)
				if o.figure.lowerIsBetter {
					times = 1 / times
				}
				// Rounded down, so that a miss never reads as the target.
				ratio = fmt.Sprintf("%.2f×", math.Floor(times*100)/100)
				if times < p.target {
					verdict = "missed"
				} else if p.target > 0 {
					verdict = "met"
				}
			}
			r.ratios.add(o.id, o.title, o.figure.median(ours...), p.name, o.figure.median(theirs...), ratio, target, verdict)
		}
	}
	for _, o := range outcomes {
		for _, c := range (settings{}).contenders(o.row) {
			if o.flatOut[c] == nil || c.server == noServer {
				continue
			}
			timed, offered := o.paced[c], ""
			if o.offered == 0 {
				timed = o.flatOut[c]
			} else if timed != nil {
				offered = throughput.format(o.offered)
				if slices.ContainsFunc(timed, func(r loadtest.Result) bool { return !r.KeptUp(o.offered) }) {
					offered += " (fell behind)"
				}
			}
			r.costs.add(o.id, c.name, cpuEach.median(o.flatOut[c]...), offered, percentile(50).median(timed...), percentile(99).median(timed...))
		}
	}
	return r
}

// describeMachine leaves out what it cannot find.
func describeMachine(dataDir string) string {
	facts := []string{fmt.Sprintf("%d %s cores", runtime.NumCPU(), runtime.GOARCH)}
	cpuInfo, _ := os.ReadFile("/proc/cpuinfo")
	if model := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(cpuInfo); model != nil {
		facts[0] += fmt.Sprintf(" (%s)", model[1])
	}
	var memory unix.Sysinfo_t
	if unix.Sysinfo(&memory) == nil {
		facts = append(facts, fmt.Sprintf("%.0f GiB", float64(memory.Totalram)*float64(memory.Unit)/(1<<30)))
	}
	var system unix.Utsname
	if unix.Uname(&system) == nil {
		facts = append(facts, "Linux "+unix.ByteSliceToString(system.Release[:]))
	}
	if fileSystem, err := exec.Command("findmnt", "--noheadings", "--output", "FSTYPE", "--target", dataDir).Output(); err == nil {
		facts = append(facts, strings.TrimSpace(string(fileSystem)))
	}
	return strings.Join(facts, ", ")
}
