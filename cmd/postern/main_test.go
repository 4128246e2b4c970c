package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/pflag"

	"postern/internal/listen/certtest"
	"postern/internal/settings"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"postern": main}) }

func TestScripts(t *testing.T) {
	certificate := certtest.New(t, "test")
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Deadline:            time.Now().Add(2 * time.Minute),
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"serve": startServer, "terminate": terminateServer},
		Setup: func(env *testscript.Env) error {
			// No script may reach a server that the developer is running.
			env.Setenv("POSTERN_HTTP_URL", "unix:no-server")
			env.Setenv("POSTERN_AMQP_URL", "unix:no-server")
			env.Setenv("POSTERN_HTTP", "127.0.0.1:0")
			env.Setenv("POSTERN_AMQP", "127.0.0.1:0")
			env.Setenv("POSTERN_MANAGEMENT", "127.0.0.1:0")
			env.Setenv("CERT", certificate.CertFile)
			env.Setenv("KEY", certificate.KeyFile)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[serverKey{}] = &scriptServer{}
			return nil
		},
	})
}

type serverKey struct{}

type scriptServer struct {
	command *exec.Cmd
	log     *bufio.Reader
}

// startServer is the script command "serve [VARIABLE=VALUE...] [FLAG...]". It
// prints the start-up line, puts the first addresses in $HTTP, $AMQP and
// $MANAGEMENT, and points publish and consume at them.
func startServer(ts *testscript.TestScript, _ bool, args []string) {
	command := exec.Command("postern", "serve", "--log-format=json")
	command.Dir = ts.MkAbs(".")
	for _, name := range []string{"POSTERN_HTTP", "POSTERN_AMQP", "POSTERN_MANAGEMENT", "GORACE"} {
		command.Env = append(command.Env, name+"="+ts.Getenv(name))
	}
	for _, arg := range args {
		if strings.HasPrefix(arg, "POSTERN_") {
			command.Env = append(command.Env, arg)
		} else {
			command.Args = append(command.Args, arg)
		}
	}
	pipe, err := command.StderrPipe()
	ts.Check(err)
	ts.Check(command.Start())
	ts.Defer(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	log := bufio.NewReader(pipe)
	*ts.Value(serverKey{}).(*scriptServer) = scriptServer{command, log}

	var started struct{ HTTP, AMQP, Management []string }
	for started.HTTP == nil {
		line, err := log.ReadBytes('\n')
		fmt.Fprintf(ts.Stdout(), "%s", line)
		ts.Check(err)
		_ = json.Unmarshal(line, &started)
	}
	for _, address := range started.Management {
		ts.Setenv("MANAGEMENT", address)
	}
	for protocol, addresses := range map[string][]string{"HTTP": started.HTTP, "AMQP": started.AMQP} {
		if len(addresses) > 0 {
			ts.Setenv(protocol, strings.TrimPrefix(addresses[0], "tls://"))
			ts.Setenv("POSTERN_"+protocol+"_URL", ts.Getenv(protocol))
		}
	}
}

// terminateServer sends SIGTERM, prints the rest of the log, and wants status 0.
func terminateServer(ts *testscript.TestScript, _ bool, _ []string) {
	server := ts.Value(serverKey{}).(*scriptServer)
	ts.Check(server.command.Process.Signal(syscall.SIGTERM))
	_, err := io.Copy(ts.Stdout(), server.log)
	ts.Check(err)
	ts.Check(server.command.Wait())
}

func TestConfigurationPageMatchesTheFlags(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	var documented, actual []string
	for _, row := range regexp.MustCompile(`(?m)^\| `+"`--"+`.*?\|.*?\|.*?\|`).FindAll(page, -1) {
		documented = append(documented, strings.ReplaceAll(string(row), "`", ""))
	}
	newServeCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		actual = append(actual, fmt.Sprintf("| --%s | %s | %s |",
			flag.Name, settings.Variable(flag.Name), cmp.Or(strings.Trim(flag.DefValue, "[]"), "none")))
	})
	if !slices.Equal(documented, actual) {
		t.Errorf("the page has\n%s\nbut the flags are\n%s", strings.Join(documented, "\n"), strings.Join(actual, "\n"))
	}

	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1]
	path := t.TempDir() + "/example.yaml"
	if err := cmp.Or(os.WriteFile(path, example, 0o600), settings.FromFile(new(serveOptions).flags(), path)); err != nil {
		t.Errorf("the page's example: %v", err)
	}
}
