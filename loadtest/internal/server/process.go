//go:build linux

package server

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"go.uber.org/zap/zapcore"
)

// Patience bounds a start, and suits any other single wait for the server.
const Patience = time.Minute

// Compile builds one of the module's programs into a directory, with these
// variables set, and returns its path.
func Compile(ctx context.Context, dir, program string, variables ...string) (string, error) {
	binary := filepath.Join(dir, filepath.Base(program))
	build := exec.CommandContext(ctx, "go", "build", "-o", binary, "postern/"+program)
	build.Env = append(os.Environ(), variables...)
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", program, err, output)
	}
	return binary, nil
}

// A Process is a program that logs in JSON, and names its addresses in a line
// "listening" as Postern does.
type Process struct {
	// Muted is the highest level of its log that is not passed on to standard error.
	Muted zapcore.Level

	command   *exec.Cmd
	listening map[string]any
}

// Launch returns once the program listens. It dies with this one, but not of a
// Ctrl-C, so that a run can first clean up.
func (p *Process) Launch(command *exec.Cmd) error {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	pipe, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	p.command, p.listening = command, nil
	defer time.AfterFunc(Patience, func() { _ = command.Process.Kill() }).Stop()
	lines := bufio.NewReader(pipe)
	for said := []byte{}; p.listening["msg"] != "listening"; {
		line, err := lines.ReadBytes('\n')
		if said = append(said, line...); err != nil {
			p.Kill()
			return fmt.Errorf("%s did not start: %s", filepath.Base(command.Path), said)
		}
		p.listening = nil
		_ = json.Unmarshal(line, &p.listening) // Any other line leaves it empty.
	}
	go passOn(lines, p.Muted)
	return nil
}

func passOn(lines *bufio.Reader, muted zapcore.Level) {
	for {
		line, err := lines.ReadBytes('\n')
		var entry struct{ Level zapcore.Level }
		if json.Unmarshal(line, &entry) != nil || entry.Level > muted {
			_, _ = os.Stderr.Write(line)
		}
		if err != nil {
			return
		}
	}
}

// Address returns the nth address of a listener, counting from 0, or "".
func (p *Process) Address(listener string, n int) string {
	if addresses, _ := p.listening[listener].([]any); n < len(addresses) {
		return fmt.Sprint(addresses[n])
	}
	return ""
}

// PID returns the id of the running process.
func (p *Process) PID() int { return p.command.Process.Pid }

// Kill sends SIGKILL and waits for the end. Another start may follow it.
func (p *Process) Kill() {
	_ = p.command.Process.Kill()
	_ = p.command.Wait()
}
