package gateway

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"postern/message"
	"postern/pool"
)

// record makes the fixture's broker keep the bodies.
func (f *fixture) record() *[]string {
	var bodies []string
	f.backend.OnPublish = func(_ time.Time, m message.Message, _ bool) error {
		bodies = append(bodies, string(m.Body()))
		_, err := m.Properties().Decode()
		return err
	}
	return &bodies
}

func TestSharedHeadersCountOnceForEachLine(t *testing.T) {
	f := newFixture(t, Options{MaxBody: 1 << 20, MaxInFlight: 8 << 20})
	session, query := f.session("ann"), "batch=lines&headers[a]="+strings.Repeat("v", 65000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	wantKind(t, post(session, query, "", strings.Repeat("x\n", 10_000)), TooLarge)
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 8<<20 {
		t.Errorf("the refusal took %d bytes", after.TotalAlloc-before.TotalAlloc)
	}

	f.backend.OnPublish = func(time.Time, message.Message, bool) error {
		if held := session.held.Load(); held < 50*65000 {
			return fmt.Errorf("only %d bytes are counted", held)
		}
		return nil
	}
	wantKind(t, post(session, query, "", strings.Repeat("x\n", 50)), "")
	if used := f.budget.used.Load(); used != 0 {
		t.Errorf("%d bytes are still counted", used)
	}
}

func TestOnlyWhatALostNodeDidNotGetIsSentAgain(t *testing.T) {
	f := newFixture(t, Options{})
	var sent []string
	outcomes := []error{nil, pool.ErrUnconfirmed, pool.ErrRetired, pool.ErrRetired, nil, nil}
	f.backend.OnPublish = func(_ time.Time, m message.Message, _ bool) error {
		sent = append(sent, string(m.Body()))
		return outcomes[len(sent)-1]
	}
	receipt, problem := f.session("ann").Publish(&Request{Query: "batch=lines", Length: -1, Content: strings.NewReader("a\nb\nc\nd")})
	wantKind(t, problem, Partial)
	if strings.Join(sent, "") != "abcdcd" || receipt.Confirmed != 3 || receipt.Failures[0].Index != 1 {
		t.Errorf("sent %q, with the receipt %+v", sent, receipt)
	}
}

// FuzzLines compares readLines with the rule, written the slow way.
func FuzzLines(f *testing.F) {
	f.Add("\ufeffa\r\n\r\n \t\n b \nc\rd\r")
	fixture := newFixture(f, Options{})
	session, got := fixture.session("ann"), fixture.record()
	f.Fuzz(func(t *testing.T, text string) {
		*got = nil
		var want []string
		problem := post(session, "batch=lines&raw=1", "", text)
		for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
			if line = strings.TrimRight(line, "\r\n"); strings.Trim(line, " \t") != "" && problem == nil {
				want = append(want, line)
			}
		}
		if !slices.Equal(*got, want) || (problem != nil && problem != errUTF16 && problem != errReturnOnly && problem.Kind != TooLarge) {
			t.Fatalf("got %q and %v, want %q", *got, problem, want)
		}
	})
}

// FuzzJSONBatch checks that a batch is refused whole, or means what encoding/json takes it to mean.
func FuzzJSONBatch(f *testing.F) {
	f.Add(`[{"body":"a\n\u00e9","priority":1,"headers":{"a":[1]}},{"body_base64":"/wA=","exchange":"x","routing_key":7}]`)
	f.Add("{\"b\\u006fdy\":{\"a\": 1},\"expire\":\"1s\"}\r\n\r\n{\"body\":\"\",\"type\":null}[]")
	fixture := newFixture(f, Options{})
	session, got := fixture.session("ann"), fixture.record()
	f.Fuzz(func(t *testing.T, text string) {
		*got = nil
		if problem := post(session, "batch=json&raw=1&headers[shared]=1", "", text); problem != nil {
			if *got != nil || problem.Kind.Outcome() != Refused || len(problem.Detail) > 1024 {
				t.Fatalf("published %q, with the problem %v", *got, problem)
			}
			return
		}
		var entries []map[string]json.RawMessage
		for decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\ufeff"))); decoder.More(); {
			var value json.RawMessage
			var some []map[string]json.RawMessage
			err := decoder.Decode(&value)
			if err == nil && value[0] == '{' {
				value = fmt.Appendf(nil, "[%s]", value)
			}
			if err != nil || json.Unmarshal(value, &some) != nil || !utf8.ValidString(text) {
				t.Fatalf("it was accepted: %v", err)
			}
			entries = append(entries, some...)
		}
		if len(entries) != len(*got) {
			t.Fatalf("got %q from %d objects", *got, len(entries))
		}
		for i, entry := range entries {
			want := string(entry["body"])
			if want == "" || want == "null" {
				continue // it is in base64, or in an earlier member of the same name
			}
			if _ = json.Unmarshal(entry["body"], &want); (*got)[i] != want {
				t.Fatalf("got %q, want %q", (*got)[i], want)
			}
		}
	})
}

func BenchmarkBatch(b *testing.B) {
	const count = 100
	body := strings.Repeat("x", 256)
	for _, c := range []struct{ name, query, line string }{
		{"lines", "batch=lines", body},
		{"json", "batch=json", `{"body":"` + body + `"}`},
		{"json with properties", "batch=json", `{"body":"` + body + `","routing_key":"jobs","priority":3,"headers":{"tenant":"a"}}`},
	} {
		b.Run(c.name, func(b *testing.B) {
			session, content := newFixture(b, Options{}).session("ann"), strings.Repeat(c.line+"\n", count)
			b.ReportAllocs()
			for b.Loop() {
				if problem := post(session, c.query, "", content); problem != nil {
					b.Fatal(problem)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/message")
		})
	}
}
