//go:build integration

package apps_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"postern"
	"postern/internal/servertest"
)

const amqp091 = "github.com/rabbitmq/amqp091-go"

// On a product not named RabbitMQ these check nothing and leave their connection
// open, which fails the suite's leak check. amqp091_subjects_test.go stands in.
var leftOut = []string{"TestIntegrationRecoverNotImplemented", "TestRabbitMQQueueNackMultipleRequeue", "TestRabbitMQQueueTTLGet"}

const (
	// alarmTest blocks every publisher, so it runs alone.
	alarmTest = "TestConnection_Close_WhenMemoryAlarmIsActive"
	// shards of the recovery tests run at once, since those mostly wait for the client to reconnect.
	shards = 8
)

func TestAMQP091sOwnSuite(t *testing.T) {
	t.Parallel()
	tests, recoveries := integrationTestsOf(t, amqp091, "*_test.go"), integrationTestsOf(t, amqp091, "recovery_test.go")
	for _, name := range leftOut {
		if !slices.Contains(tests, name) {
			t.Errorf("%s is left out, and no longer exists", name)
		}
	}
	tests = slices.DeleteFunc(tests, func(name string) bool { return name == alarmTest || slices.Contains(leftOut, name) })
	if len(recoveries) < shards {
		t.Fatalf("found only %q", recoveries)
	}

	tools := t.TempDir()
	suite, rabbitmqctl := filepath.Join(tools, "suite"), filepath.Join(tools, "rabbitmqctl")
	buildSuite(t, suite)
	mended := filepath.Join(tools, "mended")
	buildSuite(t, mended, "-modfile", mendClient(t))
	run(t, "go", "build", "-o", tools, "postern/cmd/postern")
	check(t, os.WriteFile(rabbitmqctl, []byte("#!/bin/sh\nexec \"${0%/*}/postern\" ctl \"$@\"\n"), 0o700))

	// The suite has this address written into it, and closes connections there. If
	// another server has it, starting fails and the suite does not run.
	server := servertest.StartWith(t, postern.Config{Management: []string{"localhost:15672"}})
	mustPass := func(suite string, names []string) {
		command := exec.CommandContext(t.Context(), suite, "-test.v", "-test.timeout=4m", "-test.run=^("+strings.Join(names, "|")+")$")
		command.Env = append(os.Environ(), "AMQP_URL="+server.AMQPURL, "RABBITMQ_RABBITMQCTL_PATH="+rabbitmqctl,
			"POSTERN_DATA_DIR="+server.Config.DataDir, "POSTERN_MANAGEMENT_URL=")
		output, err := command.CombinedOutput()
		notPassed := slices.DeleteFunc(names, func(name string) bool { return bytes.Contains(output, []byte("--- PASS: "+name+" ")) })
		if err != nil || len(notPassed) > 0 {
			t.Errorf("%s\n%v; these did not pass: %v", output, err, notPassed)
		}
	}
	var dealt [1 + shards][]string // The first has the rest, some of which need what the one before left.
	for i, name := range tests {
		if slices.Contains(recoveries, name) {
			dealt[1+i%shards] = append(dealt[1+i%shards], name)
		} else {
			dealt[0] = append(dealt[0], name)
		}
	}
	var running sync.WaitGroup
	running.Go(func() { mustPass(suite, dealt[0]) })
	for _, names := range dealt[1:] {
		running.Go(func() { mustPass(mended, names) })
	}
	running.Wait()
	mustPass(suite, []string{alarmTest})
	t.Logf("ran %d tests", len(tests)+1)
}

func buildSuite(t *testing.T, path string, flags ...string) {
	run(t, "go", slices.Concat([]string{"test", "-c", "-o", path, "-vet=off", "-tags=integration"}, flags, []string{amqp091})...)
}

// mendClient returns a go.mod whose amqp091-go lacks a race of its automatic recovery, which
// hangs on RabbitMQ too. Channel.call sends a request and only then looks up where the answer
// will come. If the answer closes the channel and recovery reopens it in between, the call
// takes recovery's open-ok, or waits for ever. The copy looks first.
func mendClient(t *testing.T) (modFile string) {
	const (
		send   = "\tif err := ch.send(req); err != nil {\n\t\treturn err\n\t}\n\n\tif req.wait() {\n"
		lookUp = "\t\tch.m.Lock()\n\t\terrors := ch.errors\n\t\trpc := ch.rpc\n\t\tch.m.Unlock()\n"
	)
	directory := t.TempDir()
	client, modFile := filepath.Join(directory, "client"), filepath.Join(directory, "go.mod")
	check(t, os.CopyFS(client, os.DirFS(directoryOf(t, amqp091))))
	source, err := os.ReadFile(filepath.Join(client, "channel.go"))
	check(t, err)
	before, after, found := strings.Cut(string(source), send+lookUp)
	if !found {
		t.Fatal("Channel.call has changed; if its race is gone, run all of the suite unchanged")
	}
	check(t, os.WriteFile(filepath.Join(client, "channel.go"), []byte(before+lookUp+send+after), 0o600))
	run(t, "cp", "../../go.mod", "../../go.sum", directory)
	run(t, "go", "mod", "edit", "-replace", amqp091+"="+client, modFile)
	return modFile
}

func run(t *testing.T, program string, arguments ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), program, arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", program, arguments, err, output)
	}
}

func directoryOf(t *testing.T, module string) string {
	directory, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", module).Output()
	check(t, err)
	return strings.TrimSpace(string(directory))
}

// integrationTestsOf omits a module's unit tests and examples, which need no
// broker or dial addresses of their own.
func integrationTestsOf(t *testing.T, module, pattern string) (tests []string) {
	files, err := filepath.Glob(filepath.Join(directoryOf(t, module), pattern))
	check(t, err)
	declaration := regexp.MustCompile(`(?m)^func (Test\w+)\(\w+ \*testing\.T\)`)
	for _, file := range files {
		source, err := os.ReadFile(file)
		check(t, err)
		if bytes.Contains(source, []byte("//go:build integration")) {
			for _, match := range declaration.FindAllSubmatch(source, -1) {
				tests = append(tests, string(match[1]))
			}
		}
	}
	return tests
}
