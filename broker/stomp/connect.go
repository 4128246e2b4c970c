package stomp

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"postern/broker"
	"postern/broker/stomp/wire"
	"postern/internal/listen"
)

const (
	connectTimeout = 10 * time.Second
	// minHeartbeat is the shortest interval that the server agrees to.
	minHeartbeat = time.Second
	// connectBody is what a client may send as a body before it has logged in.
	connectBody = 1 << 10
)

func (s *session) connect() error {
	frame, err := s.firstFrame()
	if err != nil {
		return err
	}
	if frame.Command != "CONNECT" && frame.Command != "STOMP" {
		return refuse("Illegal command", "You must log in using CONNECT first")
	}
	version, err := negotiate(frame)
	if err != nil {
		return err
	}
	hears, speaks, err := heartbeats(frame)
	if err != nil {
		return err
	}
	client := broker.Client{VHost: s.vhost(frame), Protocol: "STOMP " + version.String(), Heartbeat: hears}
	if client.User, client.Mechanism, err = s.logIn(frame); err != nil {
		s.link.LogRefusal(client.User, client.Mechanism, err)
		return refuse("Bad CONNECT", "Access refused for user '%.255s'", client.User)
	}
	connection, err := s.link.Connect(s.broker, client)
	if err == nil {
		s.channel, err = connection.OpenChannel(1)
	}
	if err != nil {
		return refuse("Bad CONNECT", "Virtual host '%.255s' access denied: %s", client.VHost, broker.AsError(err).Text)
	}
	s.out = encoder{link: s.link, version: version, session: "session-" + rand.Text()}
	s.reader.Version, s.reader.MaxBody, s.silence = version, s.broker.MaxMessageSize(), silentIntervals*hears
	s.link.Reply(func(dst []byte) []byte {
		return wire.V10.Append(dst, &wire.Frame{Command: "CONNECTED", Headers: []wire.Header{
			{Name: "server", Value: "Postern"},
			{Name: "session", Value: s.out.session},
			{Name: "heart-beat", Value: fmt.Sprintf("%d,%d", speaks.Milliseconds(), hears.Milliseconds())},
			{Name: "version", Value: version.String()},
		}})
	})
	s.link.Start(&s.out, speaks)
	return nil
}

func (s *session) firstFrame() (*wire.Frame, error) {
	s.reader.MaxBody = connectBody
	for err := s.link.Socket.SetDeadline(time.Now().Add(connectTimeout)); ; err = s.reader.Fill() {
		if err != nil {
			return nil, err
		}
		if frame, err := s.reader.Next(); err != nil {
			return nil, unreadable(err)
		} else if frame != nil {
			return frame.Clone(), nil
		}
	}
}

func negotiate(frame *wire.Frame) (wire.Version, error) {
	accepted, ok := frame.Lookup("accept-version")
	if !ok {
		return wire.V10, nil
	}
	offered := strings.Split(strings.ReplaceAll(accepted, " ", ""), ",")
	for _, version := range []wire.Version{wire.V12, wire.V11, wire.V10} {
		if slices.Contains(offered, version.String()) {
			return version, nil
		}
	}
	return 0, refuse("Version mismatch", "Supported versions are %s", versions)
}

// heartbeats returns how often the server is to hear from the client, and speak.
func heartbeats(frame *wire.Frame) (hears, speaks time.Duration, _ error) {
	header, ok := frame.Lookup("heart-beat")
	if !ok {
		return 0, 0, nil
	}
	var intervals [2]time.Duration
	sends, wants, _ := strings.Cut(header, ",")
	for i, text := range []string{sends, wants} {
		milliseconds, err := strconv.ParseUint(strings.TrimSpace(text), 10, 32)
		if err != nil {
			return 0, 0, refuse("Bad CONNECT", "'heart-beat' must be two numbers of milliseconds, such as 10000,10000")
		} else if milliseconds > 0 {
			intervals[i] = max(time.Duration(milliseconds)*time.Millisecond, minHeartbeat)
		}
	}
	return intervals[0], intervals[1], nil
}

func (s *session) logIn(frame *wire.Frame) (user, mechanism string, _ error) {
	if user, named := frame.Lookup("login"); named {
		return user, "PLAIN", s.link.Authenticate(s.broker, user, frame.Get("passcode"))
	}
	return s.link.AuthenticateUnnamed(s.broker)
}

// vhost makes allowance for the many clients that put the server's name in host,
// as the specification suggests.
func (s *session) vhost(frame *wire.Frame) string {
	host := frame.Get("host")
	if host == "" || s.namesThisServer(host) && !slices.Contains(s.broker.VHostNames(), host) {
		return "/"
	}
	return host
}

func (s *session) namesThisServer(name string) bool {
	name = withoutPort(name)
	if address, err := netip.ParseAddr(name); err == nil {
		local, _ := s.link.Socket.LocalAddr().(*net.TCPAddr)
		return address.IsLoopback() || local != nil && address.Unmap() == local.AddrPort().Addr().Unmap()
	}
	hostname, _ := os.Hostname()
	firstLabel, _, _ := strings.Cut(name, ".")
	return strings.EqualFold(name, "localhost") || strings.EqualFold(name, hostname) || strings.EqualFold(firstLabel, hostname) ||
		strings.EqualFold(name, withoutPort(listen.ServerName(s.link.Socket)))
}

func withoutPort(name string) string {
	if host, _, err := net.SplitHostPort(name); err == nil {
		return host
	}
	return strings.Trim(name, "[]")
}
