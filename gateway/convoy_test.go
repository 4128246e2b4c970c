package gateway

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"postern/message"
	"postern/pool"
)

// A road is an upstream that takes a while, and gives each body the outcome of that name.
type road struct {
	convoys
	delay   time.Duration
	mu      sync.Mutex
	batches []int
}

var errRefused = errors.New("refused")

func (r *road) publish(batch []pool.Publishing) {
	r.mu.Lock()
	r.batches = append(r.batches, len(batch))
	r.mu.Unlock()
	time.Sleep(r.delay)
	var obstacle error
	for i := range batch {
		outcome := map[string]error{"refused": errRefused, "nacked": pool.ErrNacked}[string(batch[i].Message.Body())]
		if batch[i].Outcome = outcome; obstacle != nil {
			batch[i].Outcome = obstacle
		} else if errors.Is(outcome, errRefused) {
			obstacle = pool.ErrUnavailable
		}
	}
}

func TestConvoys(t *testing.T) {
	type post struct {
		key, body string
		want      error
	}
	good, nacked, refused := post{"q", "", nil}, post{"q", "nacked", pool.ErrNacked}, post{"q", "refused", errRefused}
	for name, test := range map[string]struct {
		delay   time.Duration
		first   post // settles just as the rest come
		rest    []post
		batches []int // the first two are of first and of one that keeps the route busy
	}{
		"gather, with an outcome each":      {time.Millisecond, good, []post{good, nacked, good}, []int{1, 1, 3}},
		"keep to their route":               {time.Millisecond, good, []post{good, {"other", "", nil}, good}, []int{1, 1, 1, 2}},
		"do not form after a failure":       {time.Millisecond, refused, []post{good, good}, []int{1, 1, 1, 1}},
		"send again what a refusal stopped": {time.Millisecond, good, []post{good, refused, good}, []int{1, 1, 3, 1}},
		"do not wait for a stalled broker":  {time.Minute, good, []post{good, good}, []int{1, 1, 2}},
		"do not send again too late":        {time.Minute, good, []post{refused, {"q", "", pool.ErrUnavailable}}, []int{1, 1, 2}},
		"have a largest size":               {time.Millisecond, good, slices.Repeat([]post{good}, maxConvoy+2), []int{1, 1, maxConvoy, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := &road{routes: map[routeName]*route{}, delay: test.delay}
				var requests sync.WaitGroup
				send := func(p post) {
					requests.Go(func() {
						one := []pool.Publishing{{Message: message.New(message.Parts{RoutingKey: p.key, Body: []byte(p.body)})}}
						start := time.Now()
						r.send(nil, one, start.Add(time.Second), r.publish)
						if took := time.Since(start); !errors.Is(one[0].Outcome, p.want) || took > test.delay+maxGathering {
							t.Errorf("%+v got %v after %v", p, one[0].Outcome, took)
						}
					})
					synctest.Wait()
				}
				send(test.first)
				time.Sleep(test.delay / 2)
				send(good)
				time.Sleep(test.delay / 2)
				synctest.Wait()
				for _, p := range test.rest {
					send(p)
				}
				requests.Wait()
				if !slices.Equal(r.batches, test.batches) || len(r.routes) > 0 {
					t.Errorf("the batches were %v, and %d routes are left", r.batches, len(r.routes))
				}
			})
		})
	}
}
