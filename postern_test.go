package postern_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"postern"
	"postern/internal/listen/certtest"
	"postern/internal/servertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rawClient writes HTTP by hand, so that a test can stop in mid-request.
type rawClient struct {
	net.Conn
	answers *bufio.Reader
}

func dial(t *testing.T, address string) rawClient {
	conn := must(net.Dial("tcp", strings.TrimPrefix(address, "proxy://")))
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	return rawClient{conn, bufio.NewReader(conn)}
}

// status sends text, and returns the status of the next answer.
func (c rawClient) status(text string) int {
	must(io.WriteString(c, text))
	response, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		panic(err)
	}
	response.Body.Close()
	return response.StatusCode
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n" }

// publishHead is a request as guest, up to its last header. Its body has two bytes.
const publishHead = "POST /-/-/q?declare=true HTTP/1.1\r\nHost: localhost\r\nAuthorization: Basic Z3Vlc3Q6Z3Vlc3Q=\r\nContent-Length: 2\r\n"

func TestCloseFailsReadinessAndFinishesRequests(t *testing.T) {
	server := servertest.StartWith(t, postern.Config{ShutdownDelay: 500 * time.Millisecond})
	probe, publisher := dial(t, server.HTTPAddresses()[0]), dial(t, server.HTTPAddresses()[0])
	if status := probe.status(get("/readyz")); status != http.StatusOK {
		t.Fatalf("readiness is %d", status)
	}
	if status := publisher.status(publishHead + "Expect: 100-continue\r\n\r\n"); status != http.StatusContinue {
		t.Fatalf("got %d", status)
	}
	consumer := must(amqp.Dial(server.AMQPURL))
	disconnected := consumer.NotifyClose(make(chan *amqp.Error, 1))

	closed := make(chan error)
	go func() { closed <- server.Close() }()
	status := http.StatusOK
	for status == http.StatusOK {
		status = probe.status(get("/readyz"))
	}
	if status != http.StatusServiceUnavailable {
		t.Errorf("readiness is %d", status)
	}
	<-server.Done()
	if status := publisher.status("hi"); status != http.StatusNoContent {
		t.Errorf("the request in flight got %d", status)
	}
	if err := <-closed; err != nil {
		t.Error(err)
	}
	if reason := <-disconnected; reason.Code != amqp.ConnectionForced {
		t.Errorf("the AMQP client was told %v", reason)
	}

	server.Config.ShutdownDelay = 0
	conn := must(amqp.Dial(servertest.StartWith(t, server.Config).AMQPURL))
	defer conn.Close()
	if delivery, _, err := must(conn.Channel()).Get("q", true); string(delivery.Body) != "hi" {
		t.Errorf("after a restart: %q, %v", delivery.Body, err)
	}
}

func TestCloseCutsOffAStalledClient(t *testing.T) {
	server := servertest.StartWith(t, postern.Config{ShutdownTimeout: time.Millisecond, StallTimeout: time.Hour, Logger: zap.NewNop()})
	publisher := dial(t, server.HTTPAddresses()[0])
	publisher.status(publishHead + "Expect: 100-continue\r\n\r\n")
	if err := server.Close(); err != nil {
		t.Error(err)
	}
	if _, err := io.ReadAll(publisher); err != nil {
		t.Errorf("want a closed connection, got %v", err)
	}
}

func TestAFailedStartReleasesEverything(t *testing.T) {
	first := servertest.StartWith(t, postern.Config{HTTP: []string{servertest.ReserveAddress(t)}, AMQP: []string{servertest.ReserveAddress(t)}})
	config := postern.Config{HTTP: first.HTTPAddresses(), AMQP: first.AMQPAddresses(), DataDir: first.Config.DataDir}
	first.Close()
	bad := config
	bad.AllowedOrigins = []string{"no scheme"} // the last thing to be checked
	if _, err := postern.Start(bad); err == nil {
		t.Fatal("a bad origin was accepted")
	}
	servertest.StartWith(t, config)
}

func TestPlainAndTLSSideBySide(t *testing.T) {
	certificate := certtest.New(t, "server")
	both := []string{"127.0.0.1:0", "tls://127.0.0.1:0"}
	server := servertest.StartWith(t, postern.Config{
		HTTP: both, AMQP: both, TLS: postern.TLS{CertFile: certificate.CertFile, KeyFile: certificate.KeyFile},
	})
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: certificate.Pool}, ForceAttemptHTTP2: true}}
	defer client.CloseIdleConnections()
	for i, schemes := range []struct{ http, amqp, version string }{{"http", "amqp", "HTTP/1.1"}, {"https", "amqps", "HTTP/2.0"}} {
		login := func(scheme string, addresses []string) string {
			return scheme + "://guest:guest@" + strings.TrimPrefix(addresses[i], "tls://")
		}
		response, err := client.Post(login(schemes.http, server.HTTPAddresses())+"/-/-/q?declare=true", "text/plain", strings.NewReader(schemes.http))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		conn := must(amqp.DialTLS(login(schemes.amqp, server.AMQPAddresses()), &tls.Config{RootCAs: certificate.Pool}))
		delivery, _, err := must(conn.Channel()).Get("q", true)
		conn.Close()
		if response.Proto != schemes.version || string(delivery.Body) != schemes.http {
			t.Errorf("%v: %s %s, then %q, %v", schemes, response.Proto, response.Status, delivery.Body, err)
		}
	}
}

func TestAProxiedClientIsNotLocal(t *testing.T) {
	server := servertest.StartWith(t, postern.Config{
		HTTP: []string{"127.0.0.1:0", "proxy://127.0.0.1:0"}, TrustedProxies: []string{"127.0.0.1"},
	})
	direct, proxy := server.HTTPAddresses()[0], server.HTTPAddresses()[1]
	dial(t, proxy) // a proxy that says nothing holds nobody up
	for _, source := range []string{"192.0.2.1", "127.0.0.1"} {
		header := fmt.Sprintf("PROXY TCP4 %s 127.0.0.1 1234 80\r\n", source)
		if status := dial(t, proxy).status(header + get("/stats")); status != http.StatusForbidden {
			t.Errorf("/stats through the proxy from %s: %d", source, status)
		}
	}
	if status := dial(t, direct).status(get("/stats")); status != http.StatusOK {
		t.Errorf("/stats: %d", status)
	}
	// The proxy opens the server to other machines, so guest is off for all.
	if status := dial(t, direct).status(publishHead + "\r\nhi"); status != http.StatusUnauthorized {
		t.Errorf("guest got %d", status)
	}
}
