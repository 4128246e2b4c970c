package contract

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"postern"
)

func chunked(chunks ...string) request {
	r := request{framing: "Transfer-Encoding: chunked"}
	for _, chunk := range append(chunks, "") {
		r.content += fmt.Sprintf("%x\r\n%s\r\n", len(chunk), chunk)
	}
	return r
}

func TestChunks(t *testing.T) {
	f := start(t)
	r := chunked("bo", "dy=a%", "26b")
	r.contentType = formType
	if got := f.publish(t, r); string(got.Body) != "a&b" {
		t.Errorf("got %q", got.Body)
	}
	f.refuse(t, chunked(), 400, "no content")
	f.refuse(t, request{framing: r.framing, content: "1\r\na\r\nzz\r\n"}, 400, "broke off")
}

func TestConnectionsThatClose(t *testing.T) {
	f := start(t)
	for _, r := range []request{{protocol: "HTTP/1.0", content: "x"}, {headers: []string{"Connection: close"}, content: "x"}} {
		if a := f.send(t, r).want(t, 204, ""); !a.closing || string(f.take(t, "q").Body) != "x" {
			t.Errorf("%+v: closing %v", r, a.closing)
		}
	}
}

func TestContinueIsSentOnlyWhenTheContentIsWanted(t *testing.T) {
	f := start(t)
	expect := []string{"Expect: 100-continue"}
	c, r := f.connect(t), request{headers: expect, content: "hello"}
	fmt.Fprint(c, r.head())
	c.receive(t, r).want(t, 100, "")
	fmt.Fprint(c, r.content)
	if c.receive(t, r).want(t, 204, ""); string(f.take(t, "q").Body) != "hello" {
		t.Error("the body was changed")
	}
	f.refuse(t, request{headers: expect, framing: "Content-Length: 5", login: "guest:wrong"}, 401, "")
	f.refuse(t, request{headers: expect, framing: "Content-Length: 5", query: "priorty=1"}, 400, "")
	f.refuse(t, request{headers: expect, framing: "Content-Length: 99999999"}, 413, "")
}

func TestACallerMayHangUpItsSide(t *testing.T) {
	f := start(t)
	for length, status := range map[string]int{"5": 204, "6": 400} {
		c, r := f.connect(t), request{framing: "Content-Length: " + length}
		fmt.Fprint(c, r.head(), "hello")
		check(c.Conn.(*net.TCPConn).CloseWrite())
		c.receive(t, r).want(t, status, "")
	}
	if got := f.take(t, "q"); got.MessageCount != 0 {
		t.Error("the message that was cut short was published")
	}
}

func TestAStalledUploadIsDropped(t *testing.T) {
	f := startWith(t, postern.Config{StallTimeout: 500 * time.Millisecond})
	if a := f.refuse(t, request{framing: "Content-Length: 9", content: "part"}, 408, "stalled"); !a.closing {
		t.Error("the connection stays open")
	}
}

func TestBadRequestsDoNotHarmTheirNeighbours(t *testing.T) {
	f := start(t)
	const callers, each = 12, 30
	bad := []struct {
		request
		status int
	}{
		{form("body=x&user_id=other"), 400},
		{as("guest:wrong"), 401},
		{request{path: "/-/missing/q", content: "x"}, 404},
		{form("body=x&headers[a]=" + strings.Repeat("x", 70_000)), 413},
		{request{path: "/-/-/missing", content: "x"}, 422},
	}
	// Parallel subtests would run only as many at once as there are cores.
	var running sync.WaitGroup
	for caller := range callers {
		running.Go(func() {
			t.Run(fmt.Sprint(caller), func(t *testing.T) {
				for number := caller * each; number < (caller+1)*each; number++ {
					if b := bad[number/3%len(bad)]; number%3 == 0 {
						f.send(t, b.request).want(t, b.status, "")
					} else {
						f.send(t, request{content: fmt.Sprint(number)}).want(t, 204, "")
					}
				}
			})
		})
	}
	running.Wait()
	arrived := map[string]bool{}
	for range callers * each * 2 / 3 {
		body := string(f.take(t, "q").Body)
		if arrived[body] || body == "x" {
			t.Fatalf("the message %q is a repeat, or was refused", body)
		}
		arrived[body] = true
	}
	if _, found, err := f.Get("q", true); found || err != nil {
		t.Errorf("one more arrived: %v; error %v", found, err)
	}
}
