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
	"testing"

	"postern"
	"postern/internal/servertest"
)

const amqp091 = "github.com/rabbitmq/amqp091-go"

var leftOut = []string{
	// On a product not named RabbitMQ these check nothing and leave their connection
	// open, which fails the suite's leak check. amqp091_subjects_test.go stands in.
	"TestIntegrationRecoverNotImplemented",
	"TestRabbitMQQueueNackMultipleRequeue",
	"TestRabbitMQQueueTTLGet",

	// This needs rabbitmqctl.
	"TestConnection_Close_WhenMemoryAlarmIsActive",
}

func TestAMQP091sOwnSuite(t *testing.T) {
	t.Parallel()
	tests := integrationTestsOf(t, amqp091)
	for _, name := range leftOut {
		if !slices.Contains(tests, name) {
			t.Errorf("%s is left out, and no longer exists", name)
		}
	}
	tests = slices.DeleteFunc(tests, func(name string) bool { return slices.Contains(leftOut, name) })

	suite := exec.CommandContext(t.Context(), "go", "test", "-v", "-count=1", "-vet=off", "-timeout=5m", "-tags=integration",
		"-run=^("+strings.Join(tests, "|")+")$", amqp091)
	// The suite has this address written into it, and closes connections there. If
	// another server has it, starting fails and the suite does not run.
	server := servertest.StartWith(t, postern.Config{Management: []string{"localhost:15672"}})
	suite.Env = append(os.Environ(), "AMQP_URL="+server.AMQPURL)
	output, err := suite.CombinedOutput()
	notPassed := slices.DeleteFunc(slices.Clone(tests), func(name string) bool {
		return bytes.Contains(output, []byte("--- PASS: "+name+" "))
	})
	if err != nil || len(tests) == 0 || len(notPassed) > 0 {
		t.Fatalf("%s\n%v; these did not pass: %v", output, err, notPassed)
	}
	t.Logf("%d tests passed", len(tests))
}

// integrationTestsOf omits a module's unit tests and examples, which need no
// broker or dial addresses of their own.
func integrationTestsOf(t *testing.T, module string) (tests []string) {
	directory, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", module).Output()
	check(t, err)
	files, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(directory)), "*_test.go"))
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
