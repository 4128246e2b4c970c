//go:build linux

// Package server builds, starts, watches and kills the real program, with every
// listener on a free loopback port. It puts no load on it.
package server

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Patience bounds a start, and suits any other single wait for the server.
const Patience = time.Minute

// Build compiles the program into a directory, as "make build" does, and returns its path.
func Build(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "postern")
	build := exec.CommandContext(ctx, "go", "build", "-o", binary, "postern/cmd/postern")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the server: %w\n%s", err, output)
	}
	return binary, nil
}

// A Server is one data directory and the process that serves it. The login is guest/guest.
type Server struct {
	Binary, DataDir string
	Flags           []string  // of "postern serve", besides the listeners
	Wrapper         []string  // a command that execs the program, such as prlimit and its flags
	Log             io.Writer // gets the lines that follow the start; if nil, standard error gets those above info

	// Each is a host and port, which changes with every start.
	HTTP, AMQP, MQTT, STOMP, WebMQTT, WebSTOMP, Management, Metrics string

	command *exec.Cmd
}

func (s *Server) listeners() map[string]*string {
	return map[string]*string{
		"http": &s.HTTP, "amqp": &s.AMQP, "mqtt": &s.MQTT, "stomp": &s.STOMP,
		"web_mqtt": &s.WebMQTT, "web_stomp": &s.WebSTOMP, "management": &s.Management, "metrics": &s.Metrics,
	}
}

// Start returns once the server listens. Cancelling the context kills it.
func (s *Server) Start(ctx context.Context) error {
	words := slices.Concat(s.Wrapper, []string{s.Binary, "serve", "--data-dir", s.DataDir, "--log-format", "json"}, s.Flags)
	s.command = exec.CommandContext(ctx, words[0], words[1:]...)
	for name := range s.listeners() { // These alone, so no variable of the developer's counts.
		s.command.Env = append(s.command.Env, "POSTERN_"+strings.ToUpper(name)+"=127.0.0.1:0")
	}
	s.command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	pipe, err := s.command.StderrPipe()
	if err == nil {
		err = s.command.Start()
	}
	if err != nil {
		return err
	}
	process := s.command.Process
	defer time.AfterFunc(Patience, func() { _ = process.Kill() }).Stop()
	lines := bufio.NewReader(pipe)
	for said := []byte{}; ; {
		line, err := lines.ReadBytes('\n')
		if said = append(said, line...); err != nil {
			s.Kill()
			return fmt.Errorf("the server did not start: %s", said)
		}
		if s.takeAddresses(line) {
			break
		}
	}
	go passOn(lines, s.Log)
	return nil
}

func passOn(lines *bufio.Reader, log io.Writer) {
	if log != nil {
		_, _ = io.Copy(log, lines)
		return
	}
	for {
		line, err := lines.ReadString('\n')
		if !strings.HasPrefix(line, `{"level":"info"`) {
			fmt.Fprint(os.Stderr, line)
		}
		if err != nil {
			return
		}
	}
}

// takeAddresses reports whether a line of the log is the one that names the listeners.
func (s *Server) takeAddresses(line []byte) bool {
	var fields map[string]any
	if json.Unmarshal(line, &fields) != nil || fields["msg"] != "listening" {
		return false
	}
	for name, address := range s.listeners() {
		if addresses, _ := fields[name].([]any); len(addresses) > 0 {
			*address = fmt.Sprint(addresses[0])
		}
	}
	return true
}

// Kill sends SIGKILL and waits for the end. Start may follow it.
func (s *Server) Kill() {
	_ = s.command.Process.Kill()
	_ = s.command.Wait()
}

// AMQPURL returns the broker's URL, with the login.
func (s *Server) AMQPURL() string { return "amqp://guest:guest@" + s.AMQP }

// HTTPURL returns the gateway's URL, with the login.
func (s *Server) HTTPURL() string { return "http://guest:guest@" + s.HTTP }

// WithChannel lends a channel on a connection of its own.
func (s *Server) WithChannel(use func(*amqp.Channel) error) error {
	return WithChannel(s.AMQPURL(), use)
}

// WithChannel is like [Server.WithChannel], for any broker.
func WithChannel(url string, use func(*amqp.Channel) error) error {
	connection, err := amqp.Dial(url)
	if err != nil {
		return err
	}
	defer connection.Close()
	channel, err := connection.Channel()
	if err != nil {
		return err
	}
	return use(channel)
}
