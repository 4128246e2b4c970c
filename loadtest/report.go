package loadtest

import (
	"fmt"
	"io"
	"math"
	"time"

	"github.com/dustin/go-humanize"
)

// PrintProgress returns a function for Options.Progress that prints the rates
// since its last call.
func PrintProgress(w io.Writer) func(Progress) {
	var last Progress
	return func(p Progress) {
		seconds := (p.Elapsed - last.Elapsed).Seconds()
		fmt.Fprintf(w, "%6v  %11s/s", p.Elapsed.Round(time.Second), Number(float64(p.Done-last.Done)/seconds))
		if p.Consumed > 0 {
			fmt.Fprintf(w, "  %11s/s consumed", Number(float64(p.Consumed-last.Consumed)/seconds))
		}
		fmt.Fprintln(w)
		last = p
	}
}

// Print writes the result of a run that offered this rate.
func (r Result) Print(w io.Writer, rate float64) {
	done := Number(float64(r.Done))
	fmt.Fprintf(w, "rate       %s/s (%s in %s)\n", Number(r.PerSecond()), done, Span(r.Elapsed))
	if r.Latency.Percentile(100) > 0 {
		fmt.Fprint(w, "latency  ")
		for _, p := range []float64{50, 90, 99, 99.9} {
			fmt.Fprintf(w, "  p%v %s", p, Span(r.Latency.Percentile(p)))
		}
		fmt.Fprintf(w, "  max %s\n", Span(r.Latency.Percentile(100)))
	}
	if r.Copies > 0 {
		if r.Copies > 1 {
			done += fmt.Sprintf(" × %d queues", r.Copies)
		}
		fmt.Fprintf(w, "accounted  %s = %s consumed + %s left\n", done, Number(float64(r.Consumed)), Number(float64(r.Left)))
	}
	if !r.KeptUp(rate) {
		fmt.Fprintf(w, "The server fell behind the %s/s offered, so latency grew throughout the run.\n", Number(rate))
	}
}

// Number rounds a figure that is not negative, and groups its digits.
func Number(n float64) string { return humanize.Commaf(math.RoundToEven(n)) }

// Span formats a duration to three significant digits.
func Span(d time.Duration) string {
	unit := time.Nanosecond
	for d >= 1000*unit {
		unit *= 10
	}
	return d.Round(unit).String()
}
