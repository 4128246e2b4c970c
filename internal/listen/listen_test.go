package listen

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"postern/internal/listen/certtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func open(t *testing.T, text string, options Options) ([]Listener, error) {
	listeners, err := Open(must(ParseAddresses([]string{text}))[0], options)
	for _, l := range listeners {
		t.Cleanup(func() { l.Close() })
	}
	return listeners, err
}

func dial(t *testing.T, l Listener) net.Conn {
	conn := must(net.Dial(l.Address.Network, l.Address.Location))
	t.Cleanup(func() { conn.Close() })
	return conn
}

// greet sends a byte through client, and returns the server's end once it has read it.
func greet(t *testing.T, l Listener, client net.Conn) (net.Conn, error) {
	go client.Write([]byte("!")) //nolint:errcheck // the server's read tells
	server := must(l.Accept())
	t.Cleanup(func() { server.Close() })
	if err := server.SetDeadline(time.Now().Add(10 * time.Second)); err != nil {
		return nil, err
	}
	got := make([]byte, 1)
	if _, err := io.ReadFull(server, got); err != nil {
		return nil, err
	}
	if got[0] != '!' {
		return server, fmt.Errorf("read %q", got)
	}
	return server, nil
}

func TestBadAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"8000": "write HOST:PORT", "": "write HOST:PORT", "::1:80": "[::1]:8000", "localhost:http": "must be a number",
		":65536": "must be a number", "https://a:1": "tls://", "unix:": "path is missing",
		"proxy://unix:s": "needs HOST:PORT", "off,:1": "beside other",
	} {
		_, err := ParseAddresses(strings.Split(text, ","))
		wantError(t, err, want)
	}
	if addresses := must(ParseAddresses([]string{Off})); len(addresses) > 0 {
		t.Errorf("off gave %v", addresses)
	}
	_, err := open(t, "tls://127.0.0.1:0", Options{})
	wantError(t, err, "--tls-cert")
	_, err = open(t, "proxy://127.0.0.1:0", Options{})
	wantError(t, err, "--trusted-proxy")
	_, err = ParseProxies([]string{"proxy.example"})
	wantError(t, err, "IP address or a range")
}

func FuzzAddress(f *testing.F) {
	for _, seed := range []string{":1", "tls://[::1]:2", "proxy+tls://a:3", "proxy://a:4", "unix:a://b", "tls://unix:/s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if addresses, _ := ParseAddresses([]string{text}); len(addresses) > 0 && addresses[0].String() != text {
			t.Errorf("%q became %q", text, addresses[0])
		}
	})
}

func TestLocalhostIsEveryLoopback(t *testing.T) {
	listeners := must(open(t, "localhost:0", Options{}))
	_, port, _ := net.SplitHostPort(listeners[0].Address.Location)
	want := []string{"127.0.0.1:" + port}
	if _, err := open(t, "[::1]:0", Options{}); err == nil {
		want = append(want, "[::1]:"+port)
	}
	if len(listeners) != len(want) {
		t.Fatalf("got %v, want %v", listeners, want)
	}
	for i, l := range listeners {
		conn := must(greet(t, l, dial(t, l))).(*visitor).Conn.(*net.TCPConn)
		if l.Address.String() != want[i] || !l.Local() || !IsLocal(conn) {
			t.Errorf("%s: want %s, and local", l.Address, want[i])
		}
		err := must(conn.SyscallConn()).Control(func(fd uintptr) {
			if runtime.GOOS == "linux" && must(syscall.GetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_KEEPALIVE)) == 0 {
				t.Error("keep-alive was not inherited")
			}
		})
		if err != nil {
			t.Error(err)
		}
	}
	// Even with only the last of them taken, the port is taken.
	for _, l := range listeners[:len(listeners)-1] {
		l.Close()
	}
	_, err := open(t, "localhost:"+port, Options{})
	wantError(t, err, want[len(want)-1]+": bind: address already in use; stop the program")
}

func TestOtherAddressesAreNotLocal(t *testing.T) {
	for _, ip := range []string{"0.0.0.0", "::", "192.0.2.1"} {
		if isLocalAddress(&net.TCPAddr{IP: net.ParseIP(ip)}) {
			t.Errorf("%s is local", ip)
		}
	}
}

func TestUnixSocket(t *testing.T) {
	t.Chdir(t.TempDir()) // a socket's path must be short
	first := must(open(t, "unix:s", Options{}))[0]
	if !first.Local() || !IsLocal(must(greet(t, first, dial(t, first)))) || must(os.Stat("s")).Mode().Perm() != 0o666 {
		t.Error("want a local socket that any user may connect to")
	}
	_, err := open(t, "unix:s", Options{})
	wantError(t, err, "already in use")

	first.Listener.(doorListener).Listener.(*net.UnixListener).SetUnlinkOnClose(false) // as after SIGKILL
	first.Close()
	second := must(open(t, "unix:s", Options{}))[0]
	must(greet(t, second, dial(t, second)))

	must(os.Create("file")).Close()
	_, err = open(t, "unix:file", Options{})
	wantError(t, err, "not a socket")
}

func TestClientCertificates(t *testing.T) {
	server, ann, stranger := certtest.New(t, "server"), certtest.New(t, "ann"), certtest.New(t, "ann")
	for _, c := range []struct {
		require bool
		shown   tls.Certificate
		want    string
	}{
		{false, tls.Certificate{}, " false"},
		{false, ann.Pair, "ann true"},
		{false, stranger.Pair, "refused"},
		{true, ann.Pair, "ann true"},
		{true, tls.Certificate{}, "refused"},
	} {
		certificates := must(LoadCertificates(TLS{server.CertFile, server.KeyFile, ann.CertFile, c.require}, zap.NewNop()))
		l := must(open(t, "tls://127.0.0.1:0", Options{Certificates: certificates}))[0]
		got := "refused"
		conn, err := greet(t, l, tls.Client(dial(t, l), &tls.Config{RootCAs: server.Pool, ServerName: "localhost",
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &c.shown, nil }}))
		if err == nil && IsLocal(conn) {
			name, ok := CertificateUser(conn)
			got = fmt.Sprint(name, " ", ok)
		}
		if got != c.want {
			t.Errorf("require %t: got %q (%v), want %q", c.require, got, err, c.want)
		}
	}
}

func TestBadCertificateFiles(t *testing.T) {
	a, b := certtest.New(t, "a"), certtest.New(t, "b")
	for want, files := range map[string]TLS{
		"both --tls-cert and --tls-key": {CertFile: a.CertFile},
		"needs --tls-client-ca":         {a.CertFile, a.KeyFile, "", true},
		"does not match":                {a.CertFile, b.KeyFile, "", false},
		"holds no certificate":          {a.CertFile, a.KeyFile, a.KeyFile, false},
		"no such file":                  {a.CertFile, filepath.Join(t.TempDir(), "missing"), "", false},
	} {
		_, err := LoadCertificates(files, zap.NewNop())
		wantError(t, err, want)
	}
}

func TestCertificateReload(t *testing.T) {
	old, renewed := certtest.New(t, "old"), certtest.New(t, "renewed")
	core, logs := observer.New(zap.WarnLevel)
	certificates := must(LoadCertificates(TLS{CertFile: old.CertFile, KeyFile: old.KeyFile}, zap.New(core)))
	l := must(open(t, "tls://127.0.0.1:0", Options{Certificates: certificates}))[0]
	replaceAndExpect := func(from, to string, want certtest.Certificate) {
		if err := os.Rename(from, to); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			certificates.checked = time.Time{}
			must(greet(t, l, tls.Client(dial(t, l), &tls.Config{RootCAs: want.Pool, ServerName: "localhost"})))
		}
	}
	replaceAndExpect(renewed.CertFile, old.CertFile, old) // half a pair
	replaceAndExpect(renewed.KeyFile, old.KeyFile, renewed)
	if logs.Len() != 1 {
		t.Errorf("want one warning, got %v", logs.All())
	}
}

func TestProxyProtocol(t *testing.T) {
	const header = "PROXY TCP4 127.0.0.9 127.0.0.1 1234 5672\r\n"
	server := certtest.New(t, "server")
	options := Options{
		TrustedProxies: must(ParseProxies([]string{"192.0.2.0/24", "127.0.0.1"})),
		Certificates:   must(LoadCertificates(TLS{CertFile: server.CertFile, KeyFile: server.KeyFile}, zap.NewNop())),
	}
	for _, scheme := range []string{"proxy", "proxy+tls"} {
		l := must(open(t, scheme+"://127.0.0.1:0", options))[0]

		silent := dial(t, l) // holds nobody up
		client := dial(t, l)
		must(io.WriteString(client, header))
		if l.Address.TLS {
			client = tls.Client(client, &tls.Config{RootCAs: server.Pool, ServerName: "localhost"})
		}
		if conn := must(greet(t, l, client)); conn.RemoteAddr().String() != "127.0.0.9:1234" || IsLocal(conn) || l.Local() {
			t.Errorf("%s: peer %s, local %t", scheme, conn.RemoteAddr(), IsLocal(conn))
		}

		headless := dial(t, l)
		must(io.WriteString(headless, "GET / HTTP/1.0\r\n\r\n"))
		_, err := headless.Read(make([]byte, 1))
		wantError(t, err, "EOF")

		l.Close()
		_, err = silent.Read(make([]byte, 1))
		wantError(t, err, "EOF")
		_, err = l.Accept()
		wantError(t, err, "closed")
	}

	l := must(open(t, "proxy://127.0.0.1:0", Options{TrustedProxies: must(ParseProxies([]string{"192.0.2.1"}))}))[0]
	client := dial(t, l)
	must(io.WriteString(client, header))
	conn, err := greet(t, l, client)
	wantError(t, err, `read "P"`)
	if conn.RemoteAddr().String() != client.LocalAddr().String() {
		t.Errorf("an untrusted peer passed for %s", conn.RemoteAddr())
	}
}
