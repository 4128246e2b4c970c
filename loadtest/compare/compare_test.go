//go:build linux

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"postern/loadtest"
)

func TestChoosingRows(t *testing.T) {
	for patterns, want := range map[string]string{
		"H1":    "H1",
		"h1*":   "H1 H1-consumer H1-reconnect H1-keys",
		"A5 H2": "A5-fanout A5-topic A5-queues H2",
		"H1 Z9": "",
	} {
		chosen, err := choose(rows(), strings.Fields(patterns), nil)
		var ids []string
		for _, r := range chosen {
			ids = append(ids, r.id)
		}
		if got := strings.Join(ids, " "); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", patterns, got, err)
		}
	}
	if _, err := choose(rows(), nil, []string{"rabbit"}); err == nil {
		t.Error("an unknown contender was accepted")
	}
}

func TestEveryRowIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/performance.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range rows() {
		if !strings.Contains(string(page), "| "+r.id+" |") {
			t.Errorf("docs/performance.md lacks %s", r.id)
		}
	}
}

// rounds returns a one-second result for each rate, with a latency of its inverse.
func rounds(rates ...int64) (results []loadtest.Result) {
	for _, rate := range rates {
		result := loadtest.Result{Latency: new(loadtest.Histogram), ServerCPU: time.Second}
		result.Elapsed, result.Done = time.Second, rate
		result.Latency.Record(time.Second / time.Duration(rate))
		results = append(results, result)
	}
	return results
}

func TestTables(t *testing.T) {
	flatOut := map[contender][]loadtest.Result{
		posternGateway: rounds(9000, 1, 4999), plainGateway: rounds(1000, 3000), syncFloor: rounds(5000),
	}
	out := tabulate([]outcome{
		{
			row{"X", "rate", nil, throughput, 1000, posternGateway, []peer{{plainGateway, 2.5}, {syncFloor, 0.85}, {noOp, 1}}},
			flatOut, map[contender][]loadtest.Result{posternGateway: rounds(1000), plainGateway: rounds(500)},
		},
		{row{"Y", "time", nil, cpuEach, 0, syncFloor, []peer{{plainGateway, 3}}}, flatOut, nil},
	})
	for _, want := range []string{
		"| X | rate | 4,999/s | plain-gateway | 2,000/s | 2.49× | 2.5× | missed |",
		"| X | rate | 4,999/s | sync-floor | 5,000/s | 0.99× | 0.85× | met |",
		"| X | rate | 4,999/s | no-op |  |  | 1× |  |",
		"| Y | time | 200µs | plain-gateway | 667µs | 3.33× | 3× | met |",
		"| X | postern | 200µs | 1,000/s | 1ms | 1ms |",
		"| X | plain-gateway | 667µs | 1,000/s (fell behind) |",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%s is missing from\n%s", want, out)
		}
	}
}

func TestAPageKeepsTheRowsThatWereNotRun(t *testing.T) {
	page := filepath.Join(t.TempDir(), "speed.md")
	if err := os.WriteFile(page, []byte("before\n"+pageStart+pageEnd+"after\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	run := func(id string, rate int64) outcome {
		return outcome{matching(rows(), id)[0], map[contender][]loadtest.Result{posternBroker: rounds(rate), rabbitMQ: rounds(100)}, nil}
	}
	for _, outcomes := range [][]outcome{{run("A2", 700), run("A4", 300)}, {run("A2", 2000), run("A1", 4000)}} {
		if err := updatePage(page, tabulate(outcomes)); err != nil {
			t.Fatal(err)
		}
	}
	for name, pattern := range map[string]string{
		page:                                   `(?s)^before\n.*speed\.svg.*A1.* 40\.00×.*A2.* 20\.00×.*A4.* 3\.00×.*after\n$`,
		strings.TrimSuffix(page, "md") + "svg": `(?s)^<svg.*A1.*40\.00×.*A2.*20\.00×.*A4.*3\.00×`,
	} {
		if content, _ := os.ReadFile(name); !regexp.MustCompile(pattern).Match(content) || strings.Contains(string(content), "7.00×") {
			t.Errorf("%s is\n%s", name, content)
		}
	}
}
