package loadtest

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"
)

func TestHTTPRequestsAndConnections(t *testing.T) {
	for _, test := range []struct {
		reconnect, serverCloses bool
		status                  int
		wantConnections         int64
	}{
		{false, false, 204, 4}, {false, false, 200, 4}, {true, false, 204, 100}, {false, true, 204, 100},
	} {
		var requests, connections atomic.Int64
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			user, password, _ := r.BasicAuth()
			if len(body) == 10 && user == "u" && password == "p:@" && r.RequestURI == "/%2f/x/k?a=b&delivery_mode=1" {
				requests.Add(1)
			}
			if test.serverCloses {
				w.Header().Set("Connection", "close")
			}
			w.WriteHeader(test.status)
			if test.status == http.StatusOK {
				fmt.Fprintf(w, "%10000s", "")
			}
		}))
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				connections.Add(1)
			}
		}
		server.Start()
		workload := HTTP{Size: 10, Connections: 4, Reconnect: test.reconnect}
		url := "http://u:p:%40@" + server.Listener.Addr().String() + "/%2f/x/k?a=b"
		result, err := workload.Run(t.Context(), Options{HTTP: url, Duration: time.Minute, Count: 100})
		server.Close()
		if err != nil || result.Done != 100 || requests.Load() != 100 || connections.Load() != test.wantConnections {
			t.Errorf("%+v: %d done, %d right requests on %d connections; %v", test, result.Done, requests.Load(), connections.Load(), err)
		}
	}
}

func TestBatchesAndKeys(t *testing.T) {
	var keys sync.Map
	var fresh atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, seen := keys.LoadOrStore(r.Header.Get("Idempotency-Key"), true)
		if !seen && string(body) == "xx\nxx\nxx\n" && r.URL.RawQuery == "batch=lines" {
			fresh.Add(1)
		}
		w.WriteHeader(http.StatusNoContent)
	}))
	defer server.Close()
	for _, run := range []struct {
		keys  string
		fresh int64
	}{{FreshKeys, 34}, {FreshKeys, 34}, {"again", 34}, {"again", 0}} {
		workload := HTTP{Size: 2, Persistent: true, Connections: 4, Batch: 3, Keys: run.keys}
		result, err := workload.Run(t.Context(), Options{HTTP: server.URL, Duration: time.Minute, Count: 100})
		if got := fresh.Swap(0); err != nil || result.Done != 102 || got != run.fresh {
			t.Errorf("%+v: %d done in %d new requests; %v", run, result.Done, got, err)
		}
	}
}

func TestARefusalFailsTheRun(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Postern-Error", "no such queue")
		w.WriteHeader(http.StatusUnprocessableEntity)
	}))
	defer server.Close()
	_, err := HTTP{Connections: 2}.Run(t.Context(), Options{HTTP: server.URL, Duration: time.Minute, Count: 100})
	if err == nil || !strings.Contains(err.Error(), `422: "no such queue"`) {
		t.Errorf("got %v", err)
	}
}

// FuzzReadAnswer holds the shortcut for a whole 204 to net/http, which parses
// any answer that arrives a byte at a time.
func FuzzReadAnswer(f *testing.F) {
	f.Add([]byte("HTTP/1.1 204 No Content\r\nDate: now\r\n\r\n"))
	f.Add([]byte("HTTP/1.1 204 No Content\r\nconnection: Close\r\n\r\n"))
	f.Add([]byte("HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n"))
	f.Add([]byte("HTTP/1.1 204 No Content\r\nX: closet\r\n\r\n"))
	f.Add([]byte("HTTP/1.1 503 Busy\r\nContent-Length: 2\r\n\r\nno"))
	f.Fuzz(func(t *testing.T, answer []byte) {
		closing, err := readAnswer(bufio.NewReader(bytes.NewReader(answer)))
		wantClosing, wantErr := readAnswer(bufio.NewReader(iotest.OneByteReader(bytes.NewReader(answer))))
		if wantErr == nil && (err != nil || closing != wantClosing) {
			t.Fatalf("got %v, %v; want %v", closing, err, wantClosing)
		}
		if status, _, _ := strings.Cut(string(answer), "\n"); err == nil && !strings.Contains(status, " 2") {
			t.Fatalf("%q was taken for a success", status)
		}
	})
}
