//go:build integration && linux

package disk_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern/broker/mqtt/wire"
	"postern/internal/servertest"
)

// A protocol has a queue of its own, and one publisher.
type protocol struct {
	name string
	// publish returns once the message is confirmed.
	publish func(body string) error
	// consume connects a consumer.
	consume func() consumer
	// told counts how often the publisher was told of the alarm. It is nil if the
	// protocol can only hold it back.
	told *atomic.Int64
}

var protocols = []func(*testing.T, *servertest.Server) protocol{overHTTP, overAMQP, overMQTT, overSTOMP}

type consumer struct {
	receive func() (body string, ack func() error, err error)
	// leave returns when the server has all the acks.
	leave func() error
}

func overHTTP(t *testing.T, s *servertest.Server) protocol {
	p := protocol{name: "http", told: new(atomic.Int64), consume: func() consumer { return consumeAMQP(t, s, "http") }}
	openAMQP(t, s, p.name)
	client := &http.Client{Timeout: patience}
	p.publish = func(body string) error {
		for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
			response, err := client.Post(strings.Replace(s.HTTPURL, "//", "//guest:guest@", 1)+"/-/-/http", "text/plain", strings.NewReader(body))
			if err != nil {
				return err
			}
			answer, _ := io.ReadAll(response.Body)
			_ = response.Body.Close()
			switch {
			case response.StatusCode == http.StatusNoContent:
				return nil
			case response.StatusCode != http.StatusServiceUnavailable || time.Now().After(deadline):
				return fmt.Errorf("%s: %s", response.Status, answer)
			case strings.Contains(string(answer), "low on disk"):
				p.told.Add(1)
			}
		}
	}
	return p
}

func openAMQP(t *testing.T, s *servertest.Server, queue string) (*amqp.Connection, *amqp.Channel) {
	conn, err := amqp.Dial(s.AMQPURL)
	check(t, err)
	t.Cleanup(func() { _ = conn.CloseDeadline(time.Now().Add(time.Second)) })
	channel, err := conn.Channel()
	check(t, err)
	_, err = channel.QueueDeclare(queue, true, false, false, false, nil)
	check(t, err)
	return conn, channel
}

func overAMQP(t *testing.T, s *servertest.Server) protocol {
	p := protocol{name: "amqp", told: new(atomic.Int64), consume: func() consumer { return consumeAMQP(t, s, "amqp") }}
	conn, channel := openAMQP(t, s, p.name)
	check(t, channel.Confirm(false))
	notices := conn.NotifyBlocked(make(chan amqp.Blocking, 1))
	go func() {
		for notice := range notices {
			if notice.Active && notice.Reason == "low on disk" {
				p.told.Add(1)
			}
		}
	}()
	p.publish = func(body string) error {
		confirm, err := channel.PublishWithDeferredConfirm("", p.name, false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(body)})
		if err == nil && !confirm.Wait() {
			return errors.New("the message was not confirmed")
		}
		return err
	}
	return p
}

func consumeAMQP(t *testing.T, s *servertest.Server, queue string) consumer {
	conn, channel := openAMQP(t, s, queue)
	check(t, channel.Qos(100, 0, false))
	deliveries, err := channel.Consume(queue, "", false, false, false, false, nil)
	check(t, err)
	return consumer{leave: conn.Close, receive: func() (string, func() error, error) {
		select {
		case d := <-deliveries:
			return string(d.Body), func() error { return d.Ack(false) }, nil
		case <-time.After(patience):
			return "", nil, errors.New("no message came")
		}
	}}
}

func overMQTT(t *testing.T, s *servertest.Server) protocol {
	subscriber := connectMQTT(t, s, wire.Connect{ClientID: "subscriber"})
	if !subscriber.sessionPresent {
		check(t, subscriber.subscribe("mqtt", 1))
	}
	check(t, sayLast(subscriber, wire.AppendEmpty(nil, wire.TypeDisconnect)))
	publisher := connectMQTT(t, s, wire.Connect{ClientID: "publisher"})
	return protocol{name: "mqtt", publish: func(body string) error {
		return publisher.publish(wire.Publish{QoS: 1, ID: 1, Topic: []byte("mqtt"), Payload: []byte(body)})
	}, consume: func() consumer {
		c := connectMQTT(t, s, wire.Connect{ClientID: "subscriber"})
		return consumer{leave: func() error { return sayLast(c, wire.AppendEmpty(nil, wire.TypeDisconnect)) },
			receive: func() (string, func() error, error) {
				p, err := c.receive()
				return string(p.Payload), func() error {
					_, err := c.Write(wire.Ack{Type: wire.TypePuback, ID: p.ID}.Append(nil, wire.V311))
					return err
				}, err
			}}
	}}
}

// sayLast waits for the server to hang up.
func sayLast(conn net.Conn, goodbye []byte) error {
	_, err := conn.Write(goodbye)
	_, _ = io.Copy(io.Discard, conn)
	return errors.Join(err, conn.Close())
}

type stompClient struct {
	net.Conn
	input *bufio.Reader
}

func connectSTOMP(t *testing.T, s *servertest.Server) stompClient {
	conn := dial(t, s.STOMPAddresses())
	c := stompClient{conn, bufio.NewReader(conn)}
	_, err := c.exchange("CONNECT\naccept-version:1.2\n\n\x00", "CONNECTED")
	check(t, err)
	return c
}

func (c stompClient) exchange(frames, want string) (frame string, err error) {
	_ = c.SetDeadline(time.Now().Add(patience))
	if _, err = io.WriteString(c, frames); err == nil {
		frame, err = c.input.ReadString(0)
	}
	if frame = strings.Trim(frame, "\n\x00"); err == nil && !strings.HasPrefix(frame, want+"\n") {
		err = fmt.Errorf("got %.200q, want %s", frame, want)
	}
	return frame, err
}

var ackHeader = regexp.MustCompile(`\nack:(.*)`)

func overSTOMP(t *testing.T, s *servertest.Server) protocol {
	publisher := connectSTOMP(t, s)
	return protocol{name: "stomp", publish: func(body string) error {
		_, err := publisher.exchange("SEND\ndestination:/queue/stomp\npersistent:true\nreceipt:1\n\n"+body+"\x00", "RECEIPT")
		return err
	}, consume: func() consumer {
		c := connectSTOMP(t, s)
		_, err := io.WriteString(c, "SUBSCRIBE\nid:1\ndestination:/queue/stomp\nack:client-individual\nprefetch-count:100\n\n\x00")
		check(t, err)
		return consumer{leave: func() error { return sayLast(c, []byte("DISCONNECT\n\n\x00")) },
			receive: func() (string, func() error, error) {
				frame, err := c.exchange("", "MESSAGE")
				headers, body, _ := strings.Cut(frame, "\n\n")
				return body, func() error {
					_, err := fmt.Fprintf(c, "ACK\nid:%s\n\n\x00", ackHeader.FindStringSubmatch(headers)[1])
					return err
				}, err
			}}
	}}
}
