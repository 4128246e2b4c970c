//go:build integration

package apps_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"postern/internal/servertest"
)

// script prepares a program in testdata, with no setting but the broker's URL.
func script(ctx context.Context, brokerURL string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
	command.Dir = "testdata"
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "PYTHONDONTWRITEBYTECODE=1", "BROKER_URL=" + brokerURL}
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = patience
	return command
}

func expectOutput(t *testing.T, brokerURL, want string, arguments ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var complaints bytes.Buffer
	command := script(ctx, brokerURL, arguments...)
	command.Stderr = &complaints
	if got, err := command.Output(); err != nil || string(got) != want {
		t.Errorf("got %v and\n%s%swant\n%s", err, got, &complaints, want)
	}
}

func TestCelery(t *testing.T) {
	t.Parallel()
	url := servertest.Start(t).AMQPURL
	var log bytes.Buffer
	worker := script(t.Context(), url, "/usr/bin/python3", "-m", "celery", "--app=shop", "worker",
		"--hostname=worker@test", "--concurrency=1", "--loglevel=info")
	worker.Stdout, worker.Stderr = &log, &log
	check(t, worker.Start())
	t.Cleanup(func() {
		_ = worker.Wait() // The test's context has ended, which stops it.
		if t.Failed() || !worker.ProcessState.Success() {
			t.Errorf("the worker ended with %v:\n%s", worker.ProcessState, &log)
		}
	})

	expectOutput(t, url, `results: [0, 2, 4, 6, 8]
error: FAILURE
eta: not early
retry: done after 2 retries
ping: {'worker@test': {'ok': 'pong'}}
behind scheduled tasks: 42
scheduled: 10
`, "/usr/bin/python3", "shop_client.py")
}

func TestSymfonyMessenger(t *testing.T) {
	t.Parallel()
	expectOutput(t, servertest.Start(t).AMQPURL+"%2f/messages", `immediate: handled at attempt 1
delayed: handled at attempt 1, not early
flaky: handled at attempt 3, not early
hopeless: given up at attempt 3
left in the queue: 0
`, "php", "messenger.php")
}
