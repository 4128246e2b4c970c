package serving_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"postern"
	"postern/internal/listen/certtest"
)

// carryLoad sends many small messages at once, and then one that outgrows every buffer.
func (f *fixture) carryLoad(t *testing.T, version int) {
	large := bytes.Repeat([]byte("0123456"), 1<<20)
	if got := f.send(t, request{content: bytes.NewReader(large)}, 204); got.version != version {
		t.Errorf("HTTP/%d was spoken", got.version)
	}
	if delivery, _, err := f.channel.Get("q", true); err != nil || !bytes.Equal(delivery.Body, large) {
		t.Errorf("%d bytes arrived; error %v", len(delivery.Body), err)
	}
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() { f.send(t, request{}, 204) })
		callers.Go(func() { f.send(t, request{password: "wrong"}, 401) })
		callers.Go(func() { f.send(t, request{path: "/%2F/-/missing"}, 422) })
	}
	if callers.Wait(); f.queued() != 50 {
		t.Errorf("%d messages arrived", f.queued())
	}
}

func TestAUnixSocket(t *testing.T) {
	directory := must(os.MkdirTemp("", "postern")) // t.TempDir can be too long for a socket
	t.Cleanup(func() { os.RemoveAll(directory) })
	f := start(t, postern.Config{HTTP: []string{"unix:" + directory + "/http"}})
	f.HTTPURL, f.client.Transport = "http://localhost", &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", directory+"/http") },
	}
	f.carryLoad(t, 1)
}

func startTLS(t *testing.T, config postern.Config, http2 bool) (*fixture, *tls.Config) {
	certificate := certtest.New(t, "server")
	config.HTTP, config.TLS = []string{"tls://127.0.0.1:0"}, postern.TLS{CertFile: certificate.CertFile, KeyFile: certificate.KeyFile}
	f, trust := start(t, config), &tls.Config{RootCAs: certificate.Pool}
	f.HTTPURL = strings.Replace(f.HTTPAddresses()[0], "tls", "https", 1)
	f.client.Transport = &http.Transport{TLSClientConfig: trust, ForceAttemptHTTP2: http2, MaxConnsPerHost: 4}
	return f, trust
}

func TestHTTPS(t *testing.T) {
	f, _ := startTLS(t, postern.Config{}, false)
	f.carryLoad(t, 1)
}

func TestHTTP2(t *testing.T) {
	f, _ := startTLS(t, postern.Config{}, true)
	f.carryLoad(t, 2)
}

func TestAStalledStreamIsDropped(t *testing.T) {
	f, _ := startTLS(t, postern.Config{StallTimeout: 500 * time.Millisecond}, true)
	silence, _ := io.Pipe()
	f.send(t, request{content: silence}, 408)
	f.send(t, request{}, 204)
}

func TestHTTP2AnnouncesItsBounds(t *testing.T) {
	f, trust := startTLS(t, postern.Config{}, true)
	trust.NextProtos = []string{"h2"}
	connection := must(tls.Dial("tcp", strings.TrimPrefix(f.HTTPURL, "https://"), trust))
	defer connection.Close()
	_ = connection.SetDeadline(time.Now().Add(time.Minute))
	must(io.WriteString(connection, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\x00\x00\x00\x04\x00\x00\x00\x00\x00"))

	// The numbers are those of RFC 9113.
	const settingsFrame, windowUpdateFrame, firstWindow = 4, 8, 65535
	const maxStreams, streamWindow, maxFrame = 3, 4, 5
	settings, window := map[uint16]uint32{}, uint32(0)
	for window == 0 {
		head := make([]byte, 9)
		must(io.ReadFull(connection, head))
		payload := make([]byte, binary.BigEndian.Uint32(head)>>8)
		must(io.ReadFull(connection, payload))
		for ; head[3] == settingsFrame && len(payload) > 0; payload = payload[6:] {
			settings[binary.BigEndian.Uint16(payload)] = binary.BigEndian.Uint32(payload[2:])
		}
		if head[3] == windowUpdateFrame {
			window = firstWindow + binary.BigEndian.Uint32(payload)
		}
	}
	if settings[maxStreams] != 128 || settings[streamWindow] != 256<<10 || settings[maxFrame] != 16<<10 || window != 1<<20 {
		t.Errorf("settings %v, connection window %d", settings, window)
	}
}
