//go:build linux

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/loadtest"
)

const (
	// patience bounds a start, a request, and the wait for messages that are due.
	patience = time.Minute
	queue    = "scale"
)

type server struct {
	binary, dataDir string
	command         *exec.Cmd
	url, amqpURL    string // url publishes to the queue, and ends in a query
}

func (s *server) start(ctx context.Context) error {
	s.command = exec.CommandContext(ctx, s.binary, "serve", "--management", "off", "--data-dir", s.dataDir, "--http", "127.0.0.1:0", "--amqp", "127.0.0.1:0",
		"--log-format", "json", "--idempotency-window", "1h")
	s.command.Env = []string{} // no POSTERN_ variable of the developer's
	s.command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	pipe, err := s.command.StderrPipe()
	if err == nil {
		err = s.command.Start()
	}
	if err != nil {
		return err
	}
	defer time.AfterFunc(patience, func() { _ = s.command.Process.Kill() }).Stop()
	lines := bufio.NewReader(pipe)
	var listening struct{ HTTP, AMQP []string }
	var said []byte
	for listening.HTTP == nil {
		line, err := lines.ReadBytes('\n')
		if said = append(said, line...); err != nil {
			return fmt.Errorf("the server did not start: %s", said)
		}
		_ = json.Unmarshal(line, &listening) // other lines leave it empty
	}
	go func() { _, _ = io.Copy(os.Stderr, lines) }()
	s.url = "http://guest:guest@" + listening.HTTP[0] + "/-/-/" + queue + "?"
	s.amqpURL = "amqp://" + listening.AMQP[0]
	return s.withChannel(func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(queue, true, false, false, false, nil)
		return err
	})
}

func (s *server) kill() {
	_ = s.command.Process.Kill()
	_ = s.command.Wait()
}

func (s *server) crashAndRestart(ctx context.Context) error {
	s.kill()
	killed := time.Now()
	if err := s.start(ctx); err != nil {
		return err
	}
	log.Printf("ready %s after SIGKILL", loadtest.Span(time.Since(killed)))
	return nil
}

func (s *server) withChannel(use func(*amqp.Channel) error) error {
	connection, err := amqp.Dial(s.amqpURL)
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

// checkMemory prints the resident memory, and fails if that is over the limit.
func (s *server) checkMemory(when string, limitMiB int) error {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.command.Process.Pid))
	if err != nil {
		return err
	}
	var residentKiB, peakKiB int
	_, figures, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscanf(figures, "%d kB\nVmRSS: %d kB", &peakKiB, &residentKiB); err != nil {
		return fmt.Errorf("reading the server's memory: %w", err)
	}
	log.Printf("%s: %d MiB resident, %d MiB at the peak", when, residentKiB>>10, peakKiB>>10)
	if residentKiB > limitMiB<<10 {
		return fmt.Errorf("%s: over the limit of %d MiB", when, limitMiB)
	}
	return nil
}
