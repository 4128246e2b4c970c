//go:build integration

package differential

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"testing"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"postern/broker"
	"postern/broker/amqp"
	"postern/broker/auth"
)

// A realm is a vhost and two users that are the same on both servers.
type realm struct {
	postern, rabbitMQ string // addresses
	broker            *broker.Broker

	vhost, owner, limited, password string
}

// newRealm starts a Postern, and sets RabbitMQ up until the test ends.
func newRealm(t *testing.T) *realm {
	t.Helper()
	uri, err := amqp091.ParseURI(cmp.Or(os.Getenv("POSTERN_TEST_RABBITMQ"), "amqp://guest:guest@127.0.0.1:21000/"))
	must(t, err)
	name := "diff-" + rand.Text()[:6]
	r := &realm{
		rabbitMQ: net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)),
		vhost:    name, owner: name + "-owner", limited: name + "-limited", password: rand.Text(),
	}
	r.startPostern(t)

	create := func(path string, body any) {
		must(t, manage(uri, http.MethodPut, path, body))
		t.Cleanup(func() { must(t, manage(uri, http.MethodDelete, path, nil)) })
	}
	create("vhosts/"+r.vhost, struct{}{})
	for _, user := range []string{r.owner, r.limited} {
		create("users/"+user, map[string]string{"password": r.password, "tags": ""})
		must(t, r.broker.PutUser(auth.NewUser(user, r.password)))
	}
	for _, p := range r.permissions() {
		must(t, manage(uri, http.MethodPut, "permissions/"+r.vhost+"/"+p.User, p))
	}
	must(t, manage(uri, http.MethodPut, "topic-permissions/"+r.vhost+"/"+r.limited, r.topicPermission()))
	must(t, r.addPosternVHost())
	return r
}

func (r *realm) startPostern(t *testing.T) {
	var err error
	r.broker, err = broker.Open(broker.Config{DataDir: t.TempDir()})
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := amqp.NewServer(r.broker, amqp.Config{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		must(t, server.Shutdown(context.Background()))
		must(t, r.broker.Close())
	})
	r.postern = listener.Addr().String()
}

// permissions give the limited user a different mix on each of the usual names.
func (r *realm) permissions() []auth.Permission {
	return []auth.Permission{
		{User: r.owner, VHost: r.vhost, Configure: ".*", Write: ".*", Read: ".*"},
		{User: r.limited, VHost: r.vhost, Configure: `^([qx][012]|amq\.gen.*)$`, Write: `^([qx][013]|amq\.[dgt].*)$`, Read: `^([qx][023]|amq\..*)$`},
	}
}

// topicPermission is on an exchange that stays, as RabbitMQ deletes it with its exchange.
func (r *realm) topicPermission() auth.TopicPermission {
	return auth.TopicPermission{User: r.limited, VHost: r.vhost, Exchange: "amq.topic", Write: "^a", Read: `^(a|\*)`}
}

func (r *realm) addPosternVHost() error {
	err := r.broker.PutVHost(broker.VHostSpec{Name: r.vhost})
	for _, p := range r.permissions() {
		err = cmp.Or(err, r.broker.PutPermission(p))
	}
	return cmp.Or(err, r.broker.PutTopicPermission(r.topicPermission()))
}

// manage calls RabbitMQ's management API, which is on the port after AMQP.
func manage(uri amqp091.URI, method, path string, body any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(method, "http://"+net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port+1))+"/api/"+path, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	request.SetBasicAuth(uri.Username, uri.Password)
	response, err := (&http.Client{Timeout: answerTimeout}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
