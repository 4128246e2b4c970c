package main

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "github.com/streadway/amqp" // Only the overlay below imports it, which go.mod cannot see.

	"postern/internal/servertest"
)

const currentClient, olderClient = "github.com/rabbitmq/amqp091-go", "github.com/streadway/amqp"

var outputs = map[string]string{
	"work-queue": `worker A is stuck on task 1
worker B did task 2 (redelivered: false)
worker B did task 3 (redelivered: false)
worker B did task 1 (redelivered: true)
`,
	"publish-subscribe": "mail got doors open\nmail got doors close\nchat got doors open\nchat got doors close\n",
	"routing":           "pager got error\narchive got warning\narchive got error\n",
	"topics":            "orders got order.paid\norders got order.deposit.paid\naccounts got order.paid\naccounts got invoice.paid\n",
	"headers":           "both got report.pdf\neither got report.pdf\neither got invoice.pdf\n",
	"rpc":               "shout(hello) = HELLO\nshout(world) = WORLD\n",
}

func TestPatterns(t *testing.T) {
	for _, client := range []string{currentClient, olderClient} {
		program, server := buildWith(t, client), servertest.Start(t)
		for pattern := range patterns {
			t.Run(filepath.Base(client)+"/"+pattern, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
				defer cancel()
				output, err := exec.CommandContext(ctx, program, "-url", server.AMQPURL, pattern).CombinedOutput()
				if err != nil || string(output) != outputs[pattern] {
					t.Errorf("got %v and\n%swant\n%s", err, output, outputs[pattern])
				}
			})
		}
	}
}

// buildWith builds the examples with their import of the client changed.
func buildWith(t *testing.T, client string) (program string) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	directory, replace := t.TempDir(), map[string]string{}
	files, _ := filepath.Glob("*.go")
	for _, file := range files {
		source, err := os.ReadFile(file)
		must(err)
		replace[file] = filepath.Join(directory, file)
		must(os.WriteFile(replace[file], bytes.ReplaceAll(source, []byte(currentClient), []byte(client)), 0o600))
	}
	overlay, program := filepath.Join(directory, "overlay.json"), filepath.Join(directory, "amqp")
	encoded, _ := json.Marshal(map[string]any{"Replace": replace})
	must(os.WriteFile(overlay, encoded, 0o600))
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-overlay", overlay, "-o", program).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	info, err := buildinfo.ReadFile(program)
	must(err)
	if !strings.Contains(info.String(), client) {
		t.Fatalf("built without %s:\n%s", client, info)
	}
	return program
}
