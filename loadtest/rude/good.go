//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"postern/loadtest"
	"postern/loadtest/internal/server"
)

type listener struct {
	name, address string
	good          goodClient
	behaviours    []behaviour
	alone         float64 // the good client's rate
}

// A goodClient connects, works as fast as it can, and returns its rate. It fails
// on any refusal, and if a message is lost.
type goodClient func(context.Context) (float64, error)

func listenersOf(s *server.Server) []*listener {
	const size, window = 256, 1000
	queues := loadtest.Queues{Count: 1, Type: "classic", Exchange: "default", Prefetch: window}
	consumed := queues
	consumed.Consumers = 1
	messages := loadtest.Messages{Size: size, Persistent: true}
	to := func(workload loadtest.Workload) func(address string) goodClient {
		return func(address string) goodClient {
			return func(ctx context.Context) (float64, error) {
				result, err := workload.Run(ctx, loadtest.Options{
					HTTP: s.HTTPURL(), AMQP: s.AMQPURL(), STOMP: address, MQTT: "mqtt://guest:guest@" + address,
					Duration: *measure, Count: math.MaxInt32,
				})
				return float64(result.Done) / max(result.Elapsed, *measure).Seconds(), err
			}
		}
	}
	mqtt := to(loadtest.MQTT{Size: size, QoS: 1, Window: window})
	stomp := to(loadtest.STOMP{Size: size, Queues: queues, Window: window})
	return []*listener{
		// Management's clients that never read have the longest wait.
		{name: "management", address: s.Management, good: gets(s.Management, "/api/overview"), behaviours: rudeToManagement()},
		{name: "metrics", address: s.Metrics, good: gets(s.Metrics, "/metrics"), behaviours: rudeToMetrics()},
		{name: "gateway", address: s.HTTP, good: to(loadtest.HTTP{Messages: messages, Queues: consumed, Connections: 32})(s.HTTP), behaviours: rudeToGateway()},
		{name: "AMQP", address: s.AMQP, good: to(loadtest.AMQP{Messages: messages, Queues: consumed, Publishers: 1, Unconfirmed: window})(s.AMQP), behaviours: rudeToAMQP()},
		{name: "MQTT", address: s.MQTT, good: mqtt(s.MQTT), behaviours: rudeToMQTT(overTCP)},
		{name: "STOMP", address: s.STOMP, good: stomp(s.STOMP), behaviours: rudeToSTOMP(overTCP)},
		{name: "web-MQTT", address: s.WebMQTT, good: throughWebSocket(s.WebMQTT, mqtt), behaviours: rudeOverWebSocket(rudeToMQTT)},
		{name: "web-STOMP", address: s.WebSTOMP, good: throughWebSocket(s.WebSTOMP, stomp), behaviours: rudeOverWebSocket(rudeToSTOMP)},
	}
}

func gets(address, path string) goodClient {
	return func(context.Context) (float64, error) {
		client := http.Client{Transport: &http.Transport{}, Timeout: grace}
		defer client.CloseIdleConnections()
		start, done := time.Now(), 0
		for ; time.Since(start) < *measure; done++ {
			response, err := client.Get("http://guest:guest@" + address + path)
			if err != nil {
				return 0, err
			}
			_, err = io.Copy(io.Discard, response.Body)
			if response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
				return 0, cmp.Or(err, fmt.Errorf("%s answered %s", path, response.Status))
			}
		}
		return float64(done) / time.Since(start).Seconds(), nil
	}
}

// throughWebSocket gives a client of TCP a relay to the listener.
func throughWebSocket(address string, client func(address string) goodClient) goodClient {
	return func(ctx context.Context) (float64, error) {
		entrance, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return 0, err
		}
		defer entrance.Close()
		go func() {
			for conn, err := entrance.Accept(); err == nil; conn, err = entrance.Accept() {
				go relay(ctx, conn, "ws://"+address+"/ws")
			}
		}()
		return client(entrance.Addr().String())(ctx)
	}
}

// relay reports a failure to its client, by closing.
func relay(ctx context.Context, conn net.Conn, url string) {
	defer conn.Close()
	ws, _, err := websocket.Dial(ctx, url, nil) //nolint:bodyclose // The library owns the body.
	if err != nil {
		return
	}
	go func() {
		stream := websocket.NetConn(ctx, ws, websocket.MessageBinary)
		defer stream.Close()
		_, _ = io.Copy(stream, conn)
	}()
	for ws.SetReadLimit(-1); err == nil; { // A NetConn would refuse STOMP's text messages.
		var data []byte
		if _, data, err = ws.Read(ctx); err == nil {
			_, err = conn.Write(data)
		}
	}
}
