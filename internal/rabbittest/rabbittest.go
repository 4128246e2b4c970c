// Package rabbittest drives disposable RabbitMQ nodes through
// scripts/rabbitmq-peer, for tests that need a node to themselves. It touches no
// node that was running before.
package rabbittest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"
)

// A Node is the script's number for it, from 1 to 9.
type Node int

// Run calls the script for this node, and returns what it printed.
func (n Node) Run(action string, arguments ...string) (string, error) {
	_, source, _, _ := runtime.Caller(0)
	script := filepath.Join(filepath.Dir(source), "..", "..", "scripts", "rabbitmq-peer")
	output, err := exec.Command(script, append([]string{action, strconv.Itoa(int(n))}, arguments...)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("rabbitmq-peer %s %d %q: %w: %s", action, n, arguments, err, output)
	}
	return string(bytes.TrimSpace(output)), nil
}

// Claim removes old data, and fails if the node is running for somebody else.
func (n Node) Claim() error {
	if connection, err := net.DialTimeout("tcp", n.Address(), time.Second); err == nil {
		connection.Close()
		return fmt.Errorf("RabbitMQ node %d is in use; if it is left from an earlier run, end it with scripts/rabbitmq-peer stop %[1]d", n)
	}
	_, err := n.Run("stop")
	return err
}

// Address returns the host and port for AMQP.
func (n Node) Address() string { return fmt.Sprintf("127.0.0.1:2%d000", n) }

// Manage calls the management API as guest. The request and the answer may be nil.
func (n Node) Manage(method, path string, request, answer any) error {
	content, err := json.Marshal(request)
	if err != nil {
		return err
	}
	call, err := http.NewRequest(method, fmt.Sprintf("http://guest:guest@127.0.0.1:2%d001/api/%s", n, path), bytes.NewReader(content))
	if err != nil {
		return err
	}
	call.Close = true // the node may be restarted before the next call
	response, err := (&http.Client{Timeout: time.Minute}).Do(call)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch content, err = io.ReadAll(response.Body); {
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s %s", method, path, response.Status, content)
	case err != nil || answer == nil:
		return err
	}
	return json.Unmarshal(content, answer)
}
