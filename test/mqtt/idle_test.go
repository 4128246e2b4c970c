//go:build integration && linux

package mqtt_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"postern/broker/mqtt/wire"
)

// The test needs as many file descriptors as connections.
func TestIdleConnectionsFitInMemory(t *testing.T) {
	const connections, limitMiB = 10_000, 300
	p := startProgram(t)
	clients := make([]*connection, connections)
	report := func(state string) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid))
		check(t, err)
		var residentKiB int
		_, figures, _ := strings.Cut(string(status), "VmRSS:")
		_, err = fmt.Sscan(figures, &residentKiB)
		check(t, err)
		if t.Logf("%d connections, %s: %d MiB resident", connections, state, residentKiB>>10); residentKiB > limitMiB<<10 {
			t.Errorf("that is over %d MiB", limitMiB)
		}
	}
	for i := range clients {
		clients[i] = dialer(p.dial).connect(fmt.Sprint("device-", i), true)
		defer clients[i].close()
		check(t, clients[i].err)
	}
	report("idle")
	for i, c := range clients {
		topic := fmt.Sprintf("devices/%d/commands", i)
		c.subscribe(topic, 1)
		c.output = (&wire.Publish{Topic: []byte(topic), Payload: []byte("hello")}).Append(nil, wire.V311)
		if packet := c.next(); packet.Type != wire.TypePublish {
			t.Fatalf("got %v, %v", packet.Type, c.err)
		}
	}
	report("each after a subscription and a message")
}
