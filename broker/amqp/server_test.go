package amqp_test

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"postern/broker/amqp/wire"
	"postern/message"
)

var declare = &wire.QueueDeclare{Queue: "q", Durable: true}

func TestPublishAndConsume(t *testing.T) {
	withServer(t, func(f *fixture) {
		c, bodies := f.connect(0), []string{"", "small", strings.Repeat("0123456789", 50_000)}
		c.call(declare)
		for _, each := range publishing("q", bodies[:2]...) {
			c.write([]byte{each}) // However the stream is cut.
		}
		c.write(publishing("q", bodies[2]))
		c.call(&wire.BasicConsume{Queue: "q", ConsumerTag: "tag"})
		for i, body := range bodies {
			c.expectExactly(&wire.BasicDeliver{ConsumerTag: "tag", DeliveryTag: uint64(i + 1), RoutingKey: "q"})
			c.expectBody(body)
		}
		c.send(1, &wire.BasicAck{DeliveryTag: 2, Multiple: true})
		_ = c.Close()

		synctest.Wait()
		c = f.connect(0)
		c.send(1, &wire.BasicGet{Queue: "q"})
		c.expectExactly(&wire.BasicGetOK{DeliveryTag: 1, Redelivered: true, RoutingKey: "q"})
		c.expectBody(bodies[2])
	})
}

func TestConfirmsFollowReturnsAndKeepTheirOrder(t *testing.T) {
	withServer(t, func(f *fixture) {
		c := f.connect(0)
		c.call(&wire.QueueDeclare{Queue: "q", Durable: true, Arguments: message.Table{
			{Name: "x-max-length", Value: int32(2)}, {Name: "x-overflow", Value: "reject-publish"},
		}})
		c.call(&wire.ConfirmSelect{})
		c.write(slices.Concat(publishing("q", "1", "2", "3"), publishing("nowhere", "4")))
		c.expectExactly(&wire.BasicReturn{ReplyCode: 312, ReplyText: "NO_ROUTE", RoutingKey: "nowhere"})
		c.expectBody("4")
		c.expectExactly(&wire.BasicAck{DeliveryTag: 2, Multiple: true}, &wire.BasicNack{DeliveryTag: 3}, &wire.BasicAck{DeliveryTag: 4})
	})
}

func TestFailedSyncIsNeverConfirmed(t *testing.T) {
	withServer(t, func(f *fixture) {
		c := f.connect(0)
		c.call(declare)
		c.call(&wire.ConfirmSelect{})
		f.disk.Inject(func(op, _ string) error {
			if op == "sync" {
				return syscall.EIO
			}
			return nil
		})
		c.write(publishing("q", "doubtful"))
		c.expectHangUp()
	})
}

func TestChannelErrorConfirmsWhatCameBeforeAndDropsTheRest(t *testing.T) {
	withServer(t, func(f *fixture) {
		c := f.connect(0)
		c.call(declare)
		c.call(&wire.ConfirmSelect{})
		c.write(slices.Concat(publishing("q", "before"), wire.AppendAck(nil, 1, 7, false), publishing("q", "after")))
		c.expectExactly(&wire.BasicAck{DeliveryTag: 1},
			&wire.ChannelClose{ReplyCode: 406, ReplyText: "PRECONDITION_FAILED - unknown delivery tag 7", Cause: wire.IDBasicAck})
		c.write(publishing("q", "ignored"))
		c.send(1, &wire.ChannelCloseOK{}, &wire.ChannelOpen{}, declare)
		c.expectExactly(&wire.ChannelOpenOK{}, &wire.QueueDeclareOK{Queue: "q", MessageCount: 1})
	})
}

func TestOversizedBodyIsRefusedAtItsHeader(t *testing.T) {
	withServer(t, func(f *fixture) {
		c := f.connect(0)
		c.write(publishing("q", strings.Repeat("x", 1<<20+1))[:100])
		if closing := expect[*wire.ChannelClose](c); closing.ReplyCode != 406 || !strings.Contains(closing.ReplyText, "1048577") {
			t.Errorf("got %+v", closing)
		}
	})
}

func TestWrongPasswordIsToldSo(t *testing.T) {
	withServer(t, func(f *fixture) {
		c := f.dial()
		c.write([]byte(wire.ProtocolHeader))
		expect[*wire.ConnectionStart](c)
		c.send(0, login("wrong"))
		if closing := expect[*wire.ConnectionClose](c); closing.ReplyCode != 403 {
			t.Errorf("got %+v", closing)
		}
		c.expectHangUp()
	})
}

func TestSilentClientsAreDropped(t *testing.T) {
	withServer(t, func(f *fixture) {
		start := time.Now()
		f.dial().expectHangUp()
		if waited := time.Since(start); waited != 10*time.Second {
			t.Errorf("a client with no handshake stayed for %v", waited)
		}

		c, beats := f.connect(10), 0
		for start = time.Now(); ; beats++ {
			if frame, err := c.frame(); err != nil || frame.Type != wire.FrameHeartbeat {
				break
			}
			if beats == 1 {
				c.write(wire.AppendHeartbeat(nil))
				start = time.Now()
			}
		}
		if waited := time.Since(start); waited != 30*time.Second || beats < 6 {
			t.Errorf("a silent client stayed for %v and got %d heartbeats", waited, beats)
		}
	})
}

func TestClientThatDoesNotReadHarmsNobody(t *testing.T) {
	withServer(t, func(f *fixture) {
		stuck, good := f.connect(0), f.connect(0)
		stuck.call(declare)
		stuck.call(&wire.BasicConsume{Queue: "q"})
		good.call(&wire.ConfirmSelect{})
		for range 20 {
			good.write(publishing("q", strings.Repeat("x", 100<<10)))
			expect[*wire.BasicAck](good)
		}
		time.Sleep(11 * time.Minute)
		good.send(1, declare)
		good.expectExactly(&wire.QueueDeclareOK{Queue: "q", MessageCount: 20})
	})
}

func TestAlarmBlocksOnlyPublishers(t *testing.T) {
	withServer(t, func(f *fixture) {
		publisher, consumer := f.connect(0), f.connect(0)
		publisher.call(declare)
		publisher.call(&wire.ConfirmSelect{})
		f.disk.SetCapacity(1 << 20)
		time.Sleep(2 * time.Second)
		publisher.write(publishing("q", "held"))
		publisher.expectExactly(&wire.ConnectionBlocked{Reason: "low on disk"})
		consumer.send(1, &wire.BasicGet{Queue: "q"})
		consumer.expectExactly(&wire.BasicGetEmpty{})
		f.disk.SetCapacity(1 << 40)
		publisher.expectExactly(&wire.ConnectionUnblocked{}, &wire.BasicAck{DeliveryTag: 1})
	})
}

func TestConsumerIsToldOfItsQueuesEnd(t *testing.T) {
	withServer(t, func(f *fixture) {
		consumer := f.connect(0)
		consumer.call(declare)
		consumer.call(&wire.BasicConsume{Queue: "q", ConsumerTag: "tag"})
		f.connect(0).call(&wire.QueueDelete{Queue: "q"})
		consumer.expectExactly(&wire.BasicCancel{ConsumerTag: "tag", NoWait: true})
	})
}

func TestShutdownSaysWhy(t *testing.T) {
	withServer(t, func(f *fixture) {
		c, stopped := f.connect(0), make(chan error)
		go func() { stopped <- f.Shutdown(context.Background()) }()
		if closing := expect[*wire.ConnectionClose](c); closing.ReplyCode != 320 {
			t.Errorf("got %+v", closing)
		}
		c.send(0, &wire.ConnectionCloseOK{})
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
}

// FuzzConnection sends anything after the handshake. The server must come to no
// harm: another client is served, and all goroutines end.
func FuzzConnection(f *testing.F) {
	seed := publishing("q", "body", "")
	for _, m := range []wire.Method{
		declare, &wire.ExchangeDeclare{Exchange: "x", Type: "topic"}, &wire.QueueBind{Queue: "q", Exchange: "x"},
		&wire.BasicQos{PrefetchCount: 1}, &wire.BasicConsume{Queue: "q"}, &wire.BasicGet{Queue: "q"}, &wire.TxSelect{},
		&wire.BasicNack{DeliveryTag: 1, Requeue: true}, &wire.TxCommit{}, &wire.QueuePurge{Queue: "q"}, &wire.QueueDelete{Queue: "q"},
		&wire.ChannelClose{},
	} {
		seed = append(wire.AppendMethod(seed, 1, m), publishing("q", "more")...)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		withServer(t, func(f *fixture) {
			c := f.connect(0)
			go io.Copy(io.Discard, c) //nolint:errcheck // Any end will do.
			_, _ = c.Write(data)
			synctest.Wait()
			_ = c.Close()
			f.connect(0).call(&wire.QueueDeclare{Exclusive: true})
		})
	})
}

func TestClientThatAsksWithoutReadingCannotPullABacklogIntoMemory(t *testing.T) {
	withServer(t, func(f *fixture) {
		const backlog = 40
		stuck, good := f.connect(0), f.connect(0)
		defer stuck.Close()
		defer good.Close()
		good.call(declare)
		for range backlog {
			good.write(publishing("q", strings.Repeat("x", 512<<10)))
		}
		good.call(declare)
		stuck.call(&wire.BasicConsume{Queue: "q"})
		synctest.Wait() // Its writer is now blocked.
		// The server stops reading before the end of this.
		go stuck.Write(bytes.Repeat(wire.AppendMethod(nil, 1, &wire.BasicQos{}), backlog)) //nolint:errcheck // It ends with the connection.
		for range 500 {                                                                    // Its reader waits for a mutex, which synctest cannot see.
			good.send(1, declare)
			if left := expect[*wire.QueueDeclareOK](good).MessageCount; left < backlog/2 {
				t.Fatalf("only %d of %d messages are still in the queue", left, backlog)
			}
		}
	})
}

func TestMessageThatTricklesIsRefused(t *testing.T) {
	withServer(t, func(f *fixture) {
		c, frames := f.connect(0), publishing("q", strings.Repeat("x", 100<<10))
		c.call(declare)
		for piece := range slices.Chunk(frames, 16<<10) {
			time.Sleep(59 * time.Second)
			c.write(piece)
		}
		time.Sleep(time.Hour) // Between messages there is no hurry.
		c.send(1, declare)
		c.expectExactly(&wire.QueueDeclareOK{Queue: "q", MessageCount: 1})

		start := time.Now()
		c.write(frames[:bytes.IndexByte(frames, 'x')-7]) // up to the first body frame
		for range 59 {
			time.Sleep(time.Second)
			c.write([]byte{wire.FrameBody, 0, 1, 0, 0, 0, 1, 'x', 0xCE})
		}
		if closed := expect[*wire.ConnectionClose](c); closed.ReplyCode != 506 || time.Since(start) != time.Minute {
			t.Errorf("got %+v after %v", closed, time.Since(start))
		}
	})
}
