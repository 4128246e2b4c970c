package metrics

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"postern/api"
	"postern/pool"
)

type stuckClient struct {
	*httptest.ResponseRecorder
	writing, gone chan struct{}
}

func (c stuckClient) Write([]byte) (int, error) {
	select {
	case c.writing <- struct{}{}:
		<-c.gone
	case <-c.gone:
	}
	return 0, http.ErrAbortHandler
}

func TestClientsThatDoNotReadKeepNobodyFromScraping(t *testing.T) {
	pools := pool.NewSet(nil, pool.Limits{})
	defer pools.Close()
	handler := Handler(Sources{Publishes: new(api.Server).Publishes, Pools: pools})
	writing, gone := make(chan struct{}), make(chan struct{})
	defer close(gone)
	for range maxScrapes {
		go handler.ServeHTTP(stuckClient{httptest.NewRecorder(), writing, gone}, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		<-writing
	}
	good := httptest.NewRecorder()
	if handler.ServeHTTP(good, httptest.NewRequest(http.MethodGet, "/metrics", nil)); good.Code != http.StatusOK || good.Body.Len() == 0 {
		t.Errorf("got %d and %d bytes", good.Code, good.Body.Len())
	}
}

func TestScrapeWaitsForItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := inTurns(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(turnTimeout * 2 / 3) }))
		statuses := make(chan int)
		for range 3 * maxScrapes {
			go func() {
				w := httptest.NewRecorder()
				handler.ServeHTTP(w, nil)
				statuses <- w.Code
			}()
		}
		counts := map[int]int{}
		for range 3 * maxScrapes {
			counts[<-statuses]++
		}
		if counts[http.StatusOK] != 2*maxScrapes || counts[http.StatusServiceUnavailable] != maxScrapes {
			t.Errorf("got these statuses: %v", counts)
		}
	})
}
