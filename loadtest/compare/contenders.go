//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/loadtest"
	"postern/loadtest/internal/server"
)

// A contender is a way of reaching a server.
type contender struct {
	name   string
	server *service
	http   bool // through its gateway
	unix   bool // and that over a Unix socket
	tls    bool
	// workload, if set, replaces the row's: the server is compared with itself.
	workload loadtest.Workload
}

func (c contender) on(name string, workload loadtest.Workload) contender {
	c.name, c.workload = name, workload
	return c
}

var (
	posternGateway = contender{name: "postern", server: posternServer, http: true}
	posternSocket  = contender{name: "postern", server: posternServer, http: true, unix: true}
	posternBroker  = contender{name: "postern", server: posternServer}
	rabbitMQ       = contender{name: "rabbitmq", server: rabbitMQServer}
	plainGateway   = contender{name: "plain-gateway", server: &service{start: startPlainGateway}, http: true}
	syncFloor      = contender{name: "sync-floor", server: &service{start: startSyncFloor}, http: true}
	noOp           = contender{name: "no-op", server: &service{start: startNoOp}, http: true}

	posternServer  = &service{start: startPostern}
	rabbitMQServer = &service{start: startRabbitMQ}
	noServer       = &service{start: func(*lab) (*endpoints, error) { return &endpoints{pids: []int{os.Getpid()}}, nil }}
)

// diskFor is the peer of a row that the disk may limit.
func diskFor(size, unconfirmed int) peer {
	return peer{name: "disk", server: noServer, workload: loadtest.Disk{Size: size, Unconfirmed: unconfirmed}}
}

// A service is a server that is started when it is first needed, and runs until the end.
type service struct {
	start func(*lab) (*endpoints, error)
}

// endpoints are how a running server is reached and watched.
type endpoints struct {
	http, amqp, mqtt, stomp string
	https, amqps            string
	socket                  string // the path of a Unix socket to the gateway
	pids                    []int  // whose CPU time counts as the server's
	// check, if set, accounts for the messages of a server that has no queues.
	check func(loadtest.Result) error
}

// startRabbitMQ uses node 9. If that was running already, it is left running.
func startRabbitMQ(l *lab) (*endpoints, error) {
	script := func(action string) (string, error) {
		command := exec.Command(filepath.Join(l.module, "scripts", "rabbitmq-peer"), action, "9")
		command.Env, command.Stderr = append(os.Environ(), "RABBITMQ_PEER_HOME="+l.home), os.Stderr
		output, err := command.Output()
		if err != nil {
			return "", fmt.Errorf("rabbitmq-peer %s: %w", action, err)
		}
		return string(bytes.TrimSpace(output)), nil
	}
	if _, err := script("pid"); err != nil {
		l.cleanups = append(l.cleanups, func() error { _, err := script("stop"); return err })
	}
	url, err := script("start")
	if err != nil {
		return nil, err
	}
	output, err := script("pid")
	if err != nil {
		return nil, err
	}
	pid, err := strconv.Atoi(output)
	if err != nil {
		return nil, err
	}
	l.pids = append(l.pids, pid)
	conn, err := amqp.Dial(url)
	if err != nil {
		return nil, err
	}
	l.versions = append(l.versions, fmt.Sprint("RabbitMQ ", conn.Properties["version"]))
	return &endpoints{amqp: url, mqtt: "mqtt://guest:guest@127.0.0.1:29002", stomp: "127.0.0.1:29003", pids: []int{pid}}, conn.Close()
}

// anyQueue is the path for a server that has no queues.
const anyQueue = "/-/-/bench"

func startBaseline(l *lab, kind string, args ...string) (*endpoints, error) {
	binary, err := l.build("loadtest/baseline")
	if err != nil {
		return nil, err
	}
	p := new(server.Process)
	if err := p.Launch(exec.Command(binary, append([]string{kind, server.FreePort}, args...)...)); err != nil {
		return nil, err
	}
	l.adopt(p)
	return &endpoints{http: "http://" + p.Address("http", 0) + anyQueue, pids: []int{p.PID()}}, nil
}

func startNoOp(l *lab) (*endpoints, error) { return startBaseline(l, "no-op") }

func startSyncFloor(l *lab) (*endpoints, error) {
	path := filepath.Join(l.scratch, "sync-floor")
	floor, err := startBaseline(l, "sync-floor", path)
	if err != nil {
		return nil, err
	}
	floor.check = func(result loadtest.Result) error {
		file, err := os.Stat(path)
		if want := result.Done * postSize; err == nil && file.Size() != want {
			err = fmt.Errorf("%w: %d bytes were confirmed and %d written", loadtest.ErrUnaccounted, want, file.Size())
		}
		return errors.Join(err, os.Truncate(path, 0))
	}
	return floor, nil
}

func startPlainGateway(l *lab) (*endpoints, error) {
	broker, err := l.ensure(rabbitMQServer)
	if err != nil {
		return nil, err
	}
	gateway, err := startBaseline(l, "plain-gateway", broker.amqp)
	if err != nil {
		return nil, err
	}
	host := strings.TrimSuffix(gateway.http, anyQueue)
	return &endpoints{http: host, amqp: broker.amqp, pids: append(gateway.pids, broker.pids...)}, nil
}
