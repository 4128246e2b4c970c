// Package mqtt_test drives the MQTT server as a whole: through crashes, with
// real clients, and with many connections.
package mqtt_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	_ "postern" // so that go test runs this again when the server changes
)

const patience = 30 * time.Second

// A program is the real binary on a data directory.
type program struct {
	t             *testing.T
	path, dataDir string
	command       *exec.Cmd
	MQTT          []string // from the start-up line
}

func startProgram(t *testing.T) *program {
	p := &program{t: t, path: filepath.Join(t.TempDir(), "postern"), dataDir: t.TempDir()}
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", p.path, "postern/cmd/postern").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	p.start()
	t.Cleanup(p.kill)
	return p
}

func (p *program) start() {
	p.command = exec.Command(p.path, "serve", "--data-dir", p.dataDir, "--log-format", "json",
		"--http", "off", "--amqp", "off", "--management", "off", "--mqtt", "127.0.0.1:0")
	p.command.Env, p.MQTT = []string{}, nil // no POSTERN_ variable of the developer's
	pipe, err := p.command.StderrPipe()
	check(p.t, err)
	check(p.t, p.command.Start())
	process := p.command.Process
	defer time.AfterFunc(patience, func() { _ = process.Kill() }).Stop()
	log := bufio.NewReader(pipe)
	for said := []byte{}; p.MQTT == nil; {
		line, err := log.ReadBytes('\n')
		if said = append(said, line...); err != nil {
			p.t.Fatalf("the server did not start:\n%s", said)
		}
		_ = json.Unmarshal(line, p)
	}
	go func() { _, _ = io.Copy(io.Discard, log) }() // a full pipe would stop the server
}

func (p *program) kill() {
	_ = p.command.Process.Kill()
	_ = p.command.Wait()
}

func (p *program) dial() (net.Conn, error) { return net.Dial("tcp", p.MQTT[0]) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
