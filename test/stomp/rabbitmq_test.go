//go:build integration

package stomp

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/internal/rabbittest"
)

func init() {
	sites["rabbitmq"] = func(t *testing.T) *site {
		uri := must(amqp.ParseURI(cmp.Or(os.Getenv("POSTERN_TEST_RABBITMQ"), "amqp://guest:guest@127.0.0.1:21000/")))
		uri.Vhost = "stomp-" + rand.Text()
		node := rabbittest.Node(uri.Port / 1000 % 10)
		if err := node.Manage("PUT", "vhosts/"+uri.Vhost, nil, nil); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = node.Manage("DELETE", "vhosts/"+uri.Vhost, nil, nil) })
		return &site{t, uri.Vhost, uri.String(), func() (net.Conn, error) {
			return net.Dial("tcp", net.JoinHostPort(uri.Host, fmt.Sprint(uri.Port+3)))
		}}
	}
}
