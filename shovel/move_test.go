package shovel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"pgregory.net/rapid"

	"postern/broker"
	"postern/message"
	"postern/pool"
)

// A world is both ends of a mover. Message n has the tag n and the body n.
type world struct {
	t interface{ Fatalf(string, ...any) }
	// fate gives a message's outcome, and whether the far end got it.
	fate func(n int) (arrives bool, outcome error)

	total, received int
	settled         map[int]string // "" for acknowledged, or why it was parked
	confirmed       map[int]bool
	arrivals        []int
	batches, acks   int
}

func (w *world) receive(_ context.Context, into *intake) error {
	for w.received < w.total && !into.full() {
		w.received++
		into.add(message.New(message.Parts{Properties: []byte{0, 0}, Body: strconv.AppendInt(nil, int64(w.received), 10)}), uint64(w.received))
	}
	return nil
}

func (w *world) ack(tag uint64, andEarlier bool) {
	w.acks++
	if _, again := w.settled[int(tag)]; again {
		w.t.Fatalf("%d was settled twice", tag)
	}
	for n := int(tag); n > 0 && (andEarlier || n == int(tag)); n-- {
		if _, done := w.settled[n]; !done {
			if w.settled[n] = ""; !w.confirmed[n] {
				w.t.Fatalf("%d was acknowledged before its confirm", n)
			}
		}
	}
}

func (w *world) park(parkings []broker.Parking) error {
	for _, p := range parkings {
		w.settled[int(p.Tag)] = p.Reason
	}
	return nil
}

// send acts as a channel does: a fatal outcome leaves the earlier ones unknown,
// unless it is alone, and the later ones unsent.
func (w *world) send(_ context.Context, batch []pool.Publishing) {
	w.batches++
	for i := range batch {
		n, _ := strconv.Atoi(string(batch[i].Message.Body()))
		arrives, outcome := w.fate(n)
		if batch[i].Outcome = outcome; arrives {
			w.arrivals = append(w.arrivals, n)
		}
		if outcome != nil && !errors.Is(outcome, pool.ErrUnroutable) && !errors.Is(outcome, pool.ErrNacked) && len(batch) > 1 {
			for j := range batch {
				if batch[j].Outcome = pool.ErrUnconfirmed; j > i {
					batch[j].Outcome = pool.ErrUnavailable
				}
			}
			return
		}
	}
	for _, p := range batch {
		n, _ := strconv.Atoi(string(p.Message.Body()))
		w.confirmed[n] = p.Outcome == nil
	}
}

func (w *world) connect(context.Context) error { return nil }
func (w *world) flush() error                  { return nil }
func (w *world) err() error                    { return nil }
func (w *world) reset()                        {}
func (w *world) close()                        {}

// move runs an outbox's mover until all is settled, and returns how long that took.
func (w *world) move() time.Duration {
	w.settled, w.confirmed = map[int]string{}, map[int]bool{}
	spec := outboxSpec("/", nil)
	spec.deleteAfter = w.total
	m := newMover(context.Background(), spec, &record{logger: zap.NewNop()})
	m.sink, m.openSource = w, func(context.Context) (source, int, error) { return w, 0, nil }
	began := time.Now()
	if err := m.run(context.Background()); err != nil {
		w.t.Fatalf("%v", err)
	}
	if status := m.record.snapshot(); len(w.settled) != w.total || status.Forwarded+status.Parked != int64(w.total) {
		w.t.Fatalf("%d of %d were settled; %+v", len(w.settled), w.total, status)
	}
	return time.Since(began)
}

func (w *world) parked() (parked []int) {
	for n := 1; n <= w.total; n++ {
		if w.settled[n] != "" {
			parked = append(parked, n)
		}
	}
	return parked
}

func TestFirstArrivalsStayInOrderWhateverFails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		faults := []error{nil, nil, nil, nil, nil, nil, pool.ErrUnroutable, pool.ErrNoExchange, pool.ErrInvalid}
		own := rapid.SliceOfN(rapid.SampledFrom(faults), 1, 80).Draw(t, "each message's own fault")
		passing := rapid.SliceOf(rapid.SampledFrom([]error{nil, nil, pool.ErrUnavailable, pool.ErrUnconfirmed, pool.ErrNacked})).Draw(t, "mishaps")
		nacked := map[int]bool{}
		w := &world{t: t, total: len(own), fate: func(n int) (bool, error) {
			var mishap error
			if len(passing) > 0 {
				mishap, passing = passing[0], passing[1:]
			}
			if nacked[n] = nacked[n] || errors.Is(mishap, pool.ErrNacked); mishap != nil {
				return own[n-1] == nil && errors.Is(mishap, pool.ErrUnconfirmed), mishap
			}
			return own[n-1] == nil, own[n-1]
		}}
		rapid.SyncTest(t, func(t *rapid.T) { w.t = t; w.move() })

		var first []int
		for _, n := range w.arrivals {
			if !slices.Contains(first, n) {
				first = append(first, n)
			}
		}
		// A nack that a closing channel swallows is the one thing that nobody can see.
		if first = slices.DeleteFunc(first, func(n int) bool { return nacked[n] }); !slices.IsSorted(first) {
			t.Fatalf("first arrivals: %v", first)
		}
		for i, fault := range own {
			if n := i + 1; !nacked[n] && (fault != nil) != (w.settled[n] != "") {
				t.Fatalf("%d, whose fault is %v, was settled as %q", n, fault, w.settled[n])
			}
		}
	})
}

func TestAHealthyDrainIsBatched(t *testing.T) {
	w := &world{t: t, total: 4 * maxBatch, fate: func(int) (bool, error) { return true, nil }}
	if w.move(); w.batches != 4 || w.acks != 4 {
		t.Errorf("%d batches and %d acks", w.batches, w.acks)
	}
}

func TestALongOutageParksNothingAndBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		end := time.Now().Add(time.Hour)
		w := &world{t: t, total: 100, fate: func(int) (bool, error) {
			if time.Now().Before(end) {
				return false, pool.ErrUnavailable
			}
			return true, nil
		}}
		took := w.move()
		if w.parked() != nil || !slices.IsSorted(w.arrivals) || took > time.Hour+defaultReconnectDelay || w.batches < 720 || w.batches > 1500 {
			t.Errorf("parked %v after %v and %d tries", w.parked(), took, w.batches)
		}
	})
}

func TestARefusalThatPassesIsNotParkedUnlessOvertaken(t *testing.T) {
	for refused, want := range map[int][]int{3: nil, 2: {2}} {
		synctest.Test(t, func(t *testing.T) {
			left := defaultTries - 1
			w := &world{t: t, total: 3, fate: func(n int) (bool, error) {
				if n == refused && left > 0 {
					left--
					return false, pool.ErrNacked
				}
				return true, nil
			}}
			if w.move(); !slices.Equal(w.parked(), want) || !slices.IsSorted(w.arrivals) {
				t.Errorf("parked %v, arrivals %v", w.parked(), w.arrivals)
			}
		})
	}
}

func TestManyRefusedMessagesHoldTheRestUpOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, total: 3000, fate: func(n int) (bool, error) {
			if n%3 == 0 {
				return false, pool.ErrNoExchange
			}
			return true, nil
		}}
		if took := w.move(); took > 3*time.Second || len(w.parked()) != 1000 {
			t.Errorf("parked %d in %v", len(w.parked()), took)
		}
	})
}

func TestWhatIsAnOutageAndWhatARefusal(t *testing.T) {
	const queue, exchange, address, free = `"dest-queue": "q"`, `"dest-exchange": "x"`, `"dest-exchange": "x", "dest-exchange-key": "k"`, `"max-tries": 1`
	topic := fmt.Errorf("%w: write access to topic 'k' refused", pool.ErrForbidden)
	for _, c := range []struct {
		outcome error
		want    [4]string // to a queue, an exchange, an exchange and key, and wherever the message says
	}{
		{pool.ErrUnavailable, [4]string{}},
		{pool.ErrUnconfirmed, [4]string{}},
		{pool.ErrInvalid, [4]string{"invalid", "invalid", "invalid", "invalid"}},
		{pool.ErrUnroutable, [4]string{"", "no_route", "no_route", "no_route"}},
		{pool.ErrNacked, [4]string{"", "queue_full", "", "queue_full"}},
		{pool.ErrNoExchange, [4]string{3: "exchange_not_found"}},
		{pool.ErrForbidden, [4]string{3: "access_refused"}},
		{topic, [4]string{"", "access_refused", "", "access_refused"}},
	} {
		for i, keys := range []string{queue, exchange, address, free} {
			s := mustParse(t, `{"src-uri": "amqp://", "src-queue": "s", "dest-uri": "amqp://host", `+keys+`}`)
			if got := s.refusalOf(c.outcome); got != c.want[i] {
				t.Errorf("%v with %s: got %q, want %q", c.outcome, keys, got, c.want[i])
			}
		}
	}
	for refusal, codes := range map[bool][]int{true: {400, 409, 413, 415, 422, 431, 500}, false: {301, 307, 401, 403, 404, 405, 408, 429, 501, 502, 503, 504}} {
		for _, code := range codes {
			if got := new(spec).refusalOf(&statusError{code: code}); (got == "http_"+strconv.Itoa(code)) != refusal {
				t.Errorf("%d: got %q", code, got)
			}
		}
	}
}
