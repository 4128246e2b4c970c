package contract

import (
	"fmt"
	"net"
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
	const rounds = 20
	t.Run("side by side", func(t *testing.T) {
		for status, r := range map[int]request{
			204: {content: "x"},
			400: form("body=x&user_id=other"),
			401: as("guest:wrong"),
			404: {path: "/-/missing/q", content: "x"},
			422: {path: "/-/-/missing", content: "x"},
		} {
			t.Run(fmt.Sprint(status), func(t *testing.T) {
				t.Parallel()
				c := f.connect(t)
				for range rounds {
					c.send(t, r).want(t, status, "")
				}
			})
		}
	})
	if got := f.take(t, "q").MessageCount + 1; got != rounds {
		t.Errorf("%d messages arrived", got)
	}
}
