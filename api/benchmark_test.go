package api

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"postern/gateway"
	"postern/pool"
	"postern/pool/pooltest"
)

// newServer returns a server whose broker confirms everything at once.
func newServer(tb testing.TB) *Server {
	return newServerOn(tb, new(pooltest.Backend), gateway.Options{})
}

func newServerOn(tb testing.TB, backend pool.Backend, options gateway.Options) *Server {
	pools := pool.NewSet(backend, pool.Limits{})
	tb.Cleanup(pools.Close)
	g, err := gateway.New(pools, options)
	if err != nil {
		tb.Fatal(err)
	}
	server, err := NewServer(Options{Gateway: g})
	if err != nil {
		tb.Fatal(err)
	}
	return server
}

func noOpHandler() http.Handler {
	router := chi.NewRouter()
	router.Post("/*", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusNoContent)
	})
	return router
}

type loopbackConn struct{ net.Conn }

func (loopbackConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

type statusRecorder struct {
	http.ResponseWriter
	header http.Header
	status int
}

func (r *statusRecorder) Header() http.Header    { return r.header }
func (r *statusRecorder) WriteHeader(status int) { r.status = status }

// replay returns a function that serves one request, as if on a kept-alive connection.
func replay(tb testing.TB, handler http.Handler, target, contentType, content string) func() {
	reader := strings.NewReader(content)
	request := httptest.NewRequestWithContext(withPeer(context.Background(), loopbackConn{}), http.MethodPost, target, reader)
	request.Host, request.Body = "127.0.0.1:8000", struct {
		io.Reader
		io.Closer
	}{Reader: reader}
	request.SetBasicAuth("guest", "guest")
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("Content-Length", fmt.Sprint(len(content)))
	response := &statusRecorder{ResponseWriter: httptest.NewRecorder(), header: http.Header{}}
	return func() {
		reader.Reset(content)
		if handler.ServeHTTP(response, request); response.status != http.StatusNoContent {
			tb.Fatalf("status %d: %v", response.status, response.header)
		}
	}
}

var payload = strings.Repeat("x", 256)

func BenchmarkHandler(b *testing.B) {
	var parts bytes.Buffer
	writer := multipart.NewWriter(&parts)
	_ = writer.WriteField("body", payload)
	_ = writer.Close()
	const form = "application/x-www-form-urlencoded"
	handler := newServer(b).http.Handler
	for _, c := range []struct {
		name  string
		serve func()
	}{
		{"no-op", replay(b, noOpHandler(), "/-/-/jobs", "text/plain", payload)},
		{"verbatim", replay(b, handler, "/-/-/jobs", "text/plain", payload)},
		{"query", replay(b, handler, "/%2f/-/jobs?delivery_mode=1", "text/plain", payload)},
		{"form", replay(b, handler, "/-/-/jobs", form, "app_id=shop&priority=3&body="+payload)},
		{"json", replay(b, handler, "/-/-/jobs", form, `{"text":"`+payload+`"}`)},
		{"multipart", replay(b, handler, "/-/-/jobs", writer.FormDataContentType(), parts.String())},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c.serve()
			}
		})
	}
}

// BenchmarkLoopback takes in net/http and the sockets, at 32 connections a core.
func BenchmarkLoopback(b *testing.B) {
	b.Run("no-op", func(b *testing.B) { benchmarkLoopback(b, &http.Server{Handler: noOpHandler()}) })
	b.Run("gateway", func(b *testing.B) { benchmarkLoopback(b, newServer(b)) })
}

func benchmarkLoopback(b *testing.B, server interface {
	Serve(net.Listener) error
	io.Closer
}) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	request := fmt.Appendf(nil, "POST /-/-/jobs?delivery_mode=1 HTTP/1.1\r\nHost: %s\r\nAuthorization: Basic Z3Vlc3Q6Z3Vlc3Q=\r\n"+
		"Content-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s", listener.Addr(), len(payload), payload)
	b.ReportAllocs()
	b.SetParallelism(32)
	b.RunParallel(func(pb *testing.PB) {
		connection, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			b.Error(err)
			return
		}
		defer connection.Close()
		answers := bufio.NewReader(connection)
		for pb.Next() {
			_, _ = connection.Write(request)
			line, err := answers.ReadSlice('\n')
			if !bytes.HasPrefix(line, []byte("HTTP/1.1 204")) {
				b.Errorf("answer %q, error %v", line, err)
				return
			}
			for len(line) > len("\r\n") {
				line, _ = answers.ReadSlice('\n')
			}
		}
	})
}
