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

// recoveryReruns allows for a fault of amqp091-go 1.17 on a busy machine: a call that
// closes its channel races the channel's automatic recovery, and one of them hangs.
const recoveryReruns = 2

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
	run(t, "go", "test", "-c", "-o", suite, "-vet=off", "-tags=integration", amqp091)
	run(t, "go", "build", "-o", tools, "postern/cmd/postern")
	check(t, os.WriteFile(rabbitmqctl, []byte("#!/bin/sh\nexec \"${0%/*}/postern\" ctl \"$@\"\n"), 0o700))

	// The suite has this address written into it, and closes connections there. If
	// another server has it, starting fails and the suite does not run.
	server := servertest.StartWith(t, postern.Config{Management: []string{"localhost:15672"}})
	try := func(names []string) (notPassed []string, output []byte, err error) {
		command := exec.CommandContext(t.Context(), suite, "-test.v", "-test.timeout=2m", "-test.run=^("+strings.Join(names, "|")+")$")
		command.Env = append(os.Environ(), "AMQP_URL="+server.AMQPURL, "RABBITMQ_RABBITMQCTL_PATH="+rabbitmqctl,
			"POSTERN_DATA_DIR="+server.Config.DataDir, "POSTERN_MANAGEMENT_URL=")
		output, err = command.CombinedOutput()
		return slices.DeleteFunc(names, func(name string) bool { return bytes.Contains(output, []byte("--- PASS: "+name+" ")) }), output, err
	}
	mustPass := func(names []string) {
		notPassed, output, err := try(names)
		for rerun := 0; rerun < recoveryReruns && len(notPassed) > 0 && slices.Contains(recoveries, notPassed[0]); rerun++ {
			t.Logf("%s\nthese run again: %v", output, notPassed)
			notPassed, output, err = try(notPassed)
		}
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
	for _, names := range dealt {
		running.Go(func() { mustPass(names) })
	}
	running.Wait()
	mustPass([]string{alarmTest})
	t.Logf("ran %d tests", len(tests)+1)
}

func run(t *testing.T, program string, arguments ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), program, arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", program, arguments, err, output)
	}
}

// integrationTestsOf omits a module's unit tests and examples, which need no
// broker or dial addresses of their own.
func integrationTestsOf(t *testing.T, module, pattern string) (tests []string) {
	directory, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", module).Output()
	check(t, err)
	files, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(directory)), pattern))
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
