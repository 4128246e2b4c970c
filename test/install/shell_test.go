//go:build integration

package install

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const patience = 10 * time.Minute // for a build with a cold cache

var (
	codeBlock    = regexp.MustCompile("(?ms)^```sh\n(.*?)^```")
	promisedLine = regexp.MustCompile(`(?m)^# => (.*\n)`)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read(path ...string) string { return string(must(os.ReadFile(filepath.Join(path...)))) }

// scripts returns the shell blocks of a page from some text on.
func scripts(page, from string) (found []string) {
	_, rest, _ := strings.Cut(read(checkout, page), from)
	for _, match := range codeBlock.FindAllStringSubmatch(rest, -1) {
		found = append(found, match[1])
	}
	return found
}

// A shell belongs to a user with an empty home, who shares only Go's caches with us.
type shell struct {
	*testing.T
	home, dir string
	env       []string
}

func newShell(t *testing.T) *shell {
	s := &shell{T: t, home: t.TempDir()}
	s.dir = s.home
	s.env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "POSTERN_") })
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOENV"} {
		s.export(name, strings.TrimSpace(s.run("go env "+name)))
	}
	// As in "make build", so that what it compiled serves here, in whatever directory.
	s.export("GOFLAGS", "-trimpath -buildvcs=auto")
	s.export("CGO_ENABLED", "0")
	s.export("HOME", s.home)
	s.export("GOPATH", s.home+"/go")
	s.export("GOBIN", "")
	s.export("no_proxy", "localhost")
	s.export("PATH", strings.Join([]string{s.home + "/go/bin", s.home + "/.local/bin", s.home + "/usr/bin", os.Getenv("PATH")}, ":"))
	return s
}

func (s *shell) export(name, value string) { s.env = append(s.env, name+"="+value) }

func (s *shell) command(script string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	s.Cleanup(cancel)
	command := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	command.Dir, command.Env = s.dir, s.env
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	return command
}

// run returns the script's standard output, and ends the test if it fails.
func (s *shell) run(script string) string {
	s.Helper()
	var complaints strings.Builder
	command := s.command(script)
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		s.Fatalf("%s\n%v\n%s%s", script, err, output, &complaints)
	}
	return string(output)
}

// follow runs a script that must print its "# => " comments, and nothing else.
func (s *shell) follow(script string) {
	s.Helper()
	var want strings.Builder
	for _, match := range promisedLine.FindAllStringSubmatch(script, -1) {
		want.WriteString(match[1])
	}
	if got := s.run(script); got != want.String() {
		s.Errorf("%s\nprinted\n%s", script, got)
	}
}

// serve returns once the server has its ports, so that no later command can reach
// somebody else's. At the end of the test it gets Ctrl-C, and must exit with 0.
func (s *shell) serve(script string) {
	s.Helper()
	server := s.command(script)
	log := bufio.NewReader(must(server.StderrPipe()))
	if err := server.Start(); err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() {
		_ = syscall.Kill(-server.Process.Pid, syscall.SIGINT) // If it has ended, Wait says how.
		rest, _ := io.ReadAll(log)
		if err := server.Wait(); err != nil {
			s.Errorf("%s: %v\n%s", script, err, rest)
		}
	})
	for said := ""; !strings.Contains(said, "\tlistening\t"); {
		line, err := log.ReadString('\n')
		if said += line; err != nil {
			s.Fatalf("%s\n%s", script, said)
		}
	}
}
