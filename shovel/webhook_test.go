package shovel_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/broker"
	"postern/shovel"
)

// A hook is a web server that notes each body it gets.
type hook struct {
	*httptest.Server
	mutex  sync.Mutex
	bodies []string
}

// startHook tells the handler how many requests came before.
func startHook(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, body string, before int)) *hook {
	h := &hook{}
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		h.mutex.Lock()
		before := len(h.bodies)
		h.bodies = append(h.bodies, string(body))
		h.mutex.Unlock()
		handle(w, r, string(body), before)
	}))
	t.Cleanup(h.Close)
	return h
}

func (h *hook) expect(t *testing.T, want string) {
	t.Helper()
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if !slices.Equal(h.bodies, strings.Fields(want)) {
		t.Errorf("the webhook got %q, want %s", h.bodies, want)
	}
}

func withMessages(t *testing.T, messages ...amqp.Publishing) *node {
	t.Parallel()
	home := startNode(t, postern.Config{})
	home.declare("from", nil)
	home.publish("", "from", messages...)
	return home
}

const toHook = `"src-uri": "amqp://", "src-queue": "from", "dest-uri": %q`

func TestAWebhookGetsTheMessageAndItsLogin(t *testing.T) {
	home := withMessages(t, amqp.Publishing{Body: []byte("{}"), ContentType: "application/json", MessageId: "a\r\nb", Headers: amqp.Table{"n": 1}})
	h := startHook(t, func(w http.ResponseWriter, r *http.Request, _ string, _ int) {
		user, secret, _ := r.BasicAuth()
		got := []string{r.Method, r.RequestURI, user, secret, r.Header.Get("Content-Type"), r.Header.Get("Postern-Message-Id"), r.Header.Get("Postern-Headers")}
		if !slices.Equal(got, []string{"POST", "/page.php?a=b", "u", "p@ss", "application/json", "a%0D%0Ab", `{"n":1}`}) {
			t.Errorf("got %q", got)
		}
		for r.Context().Err() == nil { // An answer that never ends is still a 200.
			fmt.Fprint(w, strings.Repeat("x", 4096))
		}
	})
	home.put(toHook, strings.Replace(h.URL, "//", "//u:p%40ss@", 1)+"/page.php?a=b")
	home.await(moved(1, 0))
	h.expect(t, "{}")
}

func TestAWebhooksOutageParksNothing(t *testing.T) {
	home := withMessages(t, numbered(3)...)
	h := startHook(t, func(w http.ResponseWriter, r *http.Request, _ string, before int) {
		switch codes := []int{204, 503, 404, 401, 307, 302}; {
		case r.URL.Path != "/":
			t.Error("a redirect was followed")
		case before < len(codes):
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(codes[before])
		case before == len(codes):
			<-r.Context().Done()
		case before == len(codes)+1:
			panic(http.ErrAbortHandler)
		}
	})
	home.put(toHook+`, "max-tries": 1, "dest-timeout": 0.5`, h.URL)
	home.await(moved(3, 0))
	h.expect(t, "0 1 1 1 1 1 1 1 1 2")
}

func TestWhatAWebhookKeepsRefusingIsParked(t *testing.T) {
	home := withMessages(t, numbered(6)...)
	h := startHook(t, func(w http.ResponseWriter, _ *http.Request, body string, _ int) {
		if code := map[string]int{"1": 422, "2": 422, "3": 500, "4": 500}[body]; code != 0 {
			w.WriteHeader(code)
		}
	})
	home.put(toHook+`, "max-tries": 3`, h.URL)
	home.await(moved(2, 4))
	h.expect(t, "0 1 1 1 2 3 3 3 4 4 4 5")
	parked := home.take(broker.ParkedQueue, 4)
	if h := parked[0].Headers; string(parked[0].Body) != "1" || h["x-parked-reason"] != "http_422" || h["x-parked-queue"] != "from" ||
		h["x-parked-detail"] != "the webhook answered 422 Unprocessable Entity" {
		t.Errorf("%+v", parked[0])
	}
}

func TestTheNextWebhookTakesOverAfterRetryAfter(t *testing.T) {
	home := withMessages(t, numbered(2)...)
	busy := startHook(t, func(w http.ResponseWriter, _ *http.Request, _ string, _ int) {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	spare := startHook(t, func(http.ResponseWriter, *http.Request, string, int) {})
	home.put(`"src-uri": "amqp://", "src-queue": "from", "dest-uri": [%q, %q]`, busy.URL, spare.URL)
	status := home.await(func(s shovel.Status) bool { return s.Forwarded == 2 })
	if waited := status.Since.Sub(status.LastErrorTime); waited < time.Second {
		t.Errorf("it waited %v", waited)
	}
	busy.expect(t, "0")
	spare.expect(t, "0 1")
}

func TestAStopDoesNotWaitLongForAnAnswerAndLosesNothing(t *testing.T) {
	home := withMessages(t, numbered(2)...)
	asked := make(chan struct{})
	h := startHook(t, func(_ http.ResponseWriter, r *http.Request, _ string, _ int) {
		close(asked)
		<-r.Context().Done()
	})
	home.put(toHook+`, "dest-timeout": 3600`, h.URL)
	<-asked
	home.must(home.Shovels().Delete("/", "s"))
	home.expect("from", numbered(2))
}
