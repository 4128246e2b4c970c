//go:build integration

// Package clients_test publishes and consumes with real clients.
package clients_test

import (
	"bytes"
	"context"
	"encoding/json"
	"math/rand/v2"
	"net"
	"net/url"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/internal/servertest"
)

const patience = 30 * time.Second

// fields are what every publisher sends beside the body.
var fields = map[string]string{
	"app_id": "shop", "content_encoding": "identity", "content_type": "application/x-order", "correlation_id": "a&b=c d+é",
	"expiration": "10m", "message_id": "m-1", "priority": "7", "reply_to": "replies", "timestamp": "1700000000",
	"type": "order.paid", "user_id": "guest",
	"headers": `{"Text":"ü","small":-5,"large":9007199254740993,"yes":true,"list":[1,"two"],"nested":{"a":"b"}}`,
}

// wantProperties are what every consumer must then see.
const wantProperties = `{
	"app_id": "shop", "content_encoding": "identity", "content_type": "application/x-order", "correlation_id": "a&b=c d+é",
	"expiration": "600000", "message_id": "m-1", "priority": 7, "reply_to": "replies", "timestamp": 1700000000,
	"type": "order.paid", "user_id": "guest", "delivery_mode": 2,
	"headers": {"Text":"ü","small":-5,"large":9007199254740993,"yes":true,"list":[1,"two"],"nested":{"a":"b"}}}`

func TestEveryPublisherWithEveryConsumer(t *testing.T) {
	server := servertest.Start(t)
	host, port, _ := net.SplitHostPort(server.AMQPAddresses()[0])

	// Large enough for many AMQP frames, and for curl to send Expect: 100-continue.
	binary := make([]byte, 1200<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(binary)
	document := []byte(`{"note":"a=b&body=c; 100% ü+"}`)

	php := func(way string) func(string) []string {
		return func(target string) []string {
			encoded, _ := json.Marshal(fields)
			return []string{"php", "testdata/publish.php", way, target, string(encoded)}
		}
	}
	publishers := []struct {
		name    string
		body    []byte
		command func(target string) []string
	}{
		{"PHP curl with an array", binary, php("array")},
		{"PHP curl with a JSON string", document, php("string")},
		{"PHP file_get_contents", binary, php("stream")},
		{"curl form", document, curl("--data-urlencode", "--data-urlencode", "body@-")},
		{"curl multipart", binary, curl("--form-string", "--form", "body=@-")},
		{"curl bytes", binary, curl("", "--header", "Content-Type: application/x-order", "--data-binary", "@-")},
	}
	consumers := map[string]func(t *testing.T, queue string) []byte{
		"amqp091-go": func(t *testing.T, queue string) []byte { return consumeInGo(t, server.AMQPURL, queue) },
		"pika": func(t *testing.T, queue string) []byte {
			return run(t, nil, "/usr/bin/python3", "testdata/consume.py", host, port, queue)
		},
		"php-amqplib": func(t *testing.T, queue string) []byte {
			return run(t, nil, "php", "testdata/consume.php", host, port, queue)
		},
	}
	var want map[string]any
	decode(t, []byte(wantProperties), &want)

	for _, publisher := range publishers {
		for consumer, consume := range consumers {
			queue := publisher.name + " to " + consumer
			t.Run(queue, func(t *testing.T) {
				target := server.HTTPURL + "/%2f/amq.default/" + url.PathEscape(queue) + "?declare=true"
				if answer := run(t, publisher.body, publisher.command(target)...); string(answer) != "204" {
					t.Fatalf("the answer was %s", answer)
				}
				var got struct {
					Body       []byte
					Properties map[string]any
				}
				decode(t, consume(t, queue), &got)
				if !bytes.Equal(got.Body, publisher.body) {
					t.Errorf("sent %d bytes, got %d: %.60q", len(publisher.body), len(got.Body), got.Body)
				}
				if !reflect.DeepEqual(got.Properties, want) {
					t.Errorf("properties\n got %v\nwant %v", got.Properties, want)
				}
			})
		}
	}
}

// curl gives each field with fieldOption or, if that is empty, in the query.
func curl(fieldOption string, bodyOptions ...string) func(string) []string {
	return func(target string) []string {
		command := []string{"curl", "--disable", "--noproxy", "*", "--silent", "--show-error", "--user", "guest:guest", "--write-out", "%{http_code}"}
		for name, value := range fields {
			if fieldOption != "" {
				command = append(command, fieldOption, name+"="+value)
			} else if name != "content_type" {
				target += "&" + name + "=" + url.QueryEscape(value)
			}
		}
		return append(append(command, bodyOptions...), target)
	}
}

// consumeInGo does what the scripts in testdata do.
func consumeInGo(t *testing.T, address, queue string) []byte {
	conn, err := amqp.Dial(address)
	check(t, err)
	defer conn.Close()
	defer time.AfterFunc(patience, func() { conn.Close() }).Stop()
	channel, err := conn.Channel()
	check(t, err)
	deliveries, err := channel.Consume(queue, "", false, false, false, false, nil)
	check(t, err)
	d := <-deliveries
	check(t, d.Ack(false))
	encoded, err := json.Marshal(map[string]any{"body": d.Body, "properties": map[string]any{
		"app_id": d.AppId, "content_encoding": d.ContentEncoding, "content_type": d.ContentType,
		"correlation_id": d.CorrelationId, "expiration": d.Expiration, "message_id": d.MessageId, "priority": d.Priority,
		"reply_to": d.ReplyTo, "timestamp": d.Timestamp.Unix(), "type": d.Type, "user_id": d.UserId,
		"delivery_mode": d.DeliveryMode, "headers": d.Headers,
	}})
	check(t, err)
	return encoded
}

func run(t *testing.T, input []byte, arguments ...string) []byte {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var complaints strings.Builder
	command := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
	command.Stdin, command.Stderr = bytes.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%.2000s%s", arguments[0], err, output, &complaints)
	}
	return output
}

// decode keeps numbers as they are written, so that none is rounded.
func decode(t *testing.T, data []byte, into any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		t.Fatalf("%v in %.500s", err, data)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
