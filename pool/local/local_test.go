package local

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"postern/broker"
	"postern/broker/store/vfs/lossy"
	"postern/message"
	"postern/pool"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type fixture struct {
	pool.Channel
	disk    *lossy.Disk
	backend pool.Backend
}

// run gives a test a channel to a broker with the queue "jobs", on a fake clock.
func run(t *testing.T, test func(*testing.T, fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := fixture{disk: lossy.New()}
		b := must(broker.Open(broker.Config{FS: f.disk, User: "ann", Password: "secret"}))
		defer b.Close()
		f.backend = New(b)
		connection := must(f.backend.Dial(t.Context(), pool.Login{VHost: "/", User: "ann", Password: "secret"}))
		defer connection.Close()
		f.Channel = must(connection.OpenChannel(t.Context()))
		defer f.Close()
		wantError(t, f.Declare(soon(), "jobs"), nil)
		test(t, f)
	})
}

func soon() time.Time { return time.Now().Add(time.Second) }

func to(exchange, key string) pool.Publishing {
	properties := must((&message.Properties{DeliveryMode: message.Persistent}).Append(nil))
	return pool.Publishing{Message: message.New(message.Parts{Exchange: exchange, RoutingKey: key, Properties: properties}), Mandatory: true}
}

func (f fixture) publish() error {
	batch := []pool.Publishing{to("", "jobs")}
	f.Publish(soon(), batch)
	return batch[0].Outcome
}

// holdSyncs keeps the disk from syncing until the test's deferred call.
func (f fixture) holdSyncs() (release func()) {
	released := make(chan struct{})
	f.disk.Inject(func(op, _ string) error {
		if op == "sync" {
			<-released
		}
		return nil
	})
	return func() { close(released) }
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("error %v, want %v", err, want)
	}
}

func TestEachMessageOfABatchGetsItsOwnOutcome(t *testing.T) {
	run(t, func(t *testing.T, f fixture) {
		full := broker.QueueSpec{Name: "full", Arguments: message.Table{
			{Name: "x-max-length", Value: int64(0)}, {Name: "x-overflow", Value: "reject-publish"},
		}}
		must(f.Channel.(*channel).channel.DeclareQueue(full))
		batch := []pool.Publishing{to("missing", ""), to("", "jobs"), to("", "nowhere"), to("missing", ""), to("", "full"), to("", "jobs")}
		f.Publish(soon(), batch)
		for i, want := range []error{pool.ErrNoExchange, nil, pool.ErrUnroutable, pool.ErrNoExchange, pool.ErrNacked, nil} {
			wantError(t, batch[i].Outcome, want)
		}
		if !f.Usable() {
			t.Error("the refusals spoiled the channel")
		}
	})
}

func TestNoConfirmComesBeforeTheSync(t *testing.T) {
	run(t, func(t *testing.T, f fixture) {
		defer f.holdSyncs()()
		wantError(t, f.publish(), pool.ErrUnconfirmed)
	})
}

func TestADeclarationHasADeadline(t *testing.T) {
	run(t, func(t *testing.T, f fixture) {
		defer f.holdSyncs()()
		wantError(t, f.Declare(soon(), "jobs"), nil)
		wantError(t, f.Declare(soon(), "new"), pool.ErrUnavailable)
		if f.Usable() {
			t.Error("the channel is offered again while the declaration has it")
		}
	})
}

func TestAFailedSyncConfirmsNothing(t *testing.T) {
	run(t, func(t *testing.T, f fixture) {
		f.disk.Inject(func(op, _ string) error { return map[string]error{"sync": errors.New("broken")}[op] })
		wantError(t, f.publish(), pool.ErrUnconfirmed)
		synctest.Wait()
		wantError(t, f.backend.Ready(), pool.ErrUnavailable)
	})
}

func TestAnAlarmRefusesAtOnce(t *testing.T) {
	run(t, func(t *testing.T, f fixture) {
		f.disk.SetCapacity(0)
		time.Sleep(time.Minute)
		started := time.Now()
		wantError(t, f.backend.Ready(), pool.ErrUnavailable)
		wantError(t, f.publish(), pool.ErrUnavailable)
		if took := time.Since(started); took != 0 {
			t.Errorf("the refusal took %v", took)
		}
		f.disk.SetCapacity(1 << 50)
		time.Sleep(time.Minute)
		wantError(t, f.publish(), nil)
	})
}

func TestAWaiterKeepsEachDeadlineExactly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w waiter
		defer w.stop()
		done := make(chan struct{})
		close(done)
		for _, c := range []struct{ earlier, pause, timeout time.Duration }{{5, 0, 9}, {9, 0, 5}, {5, 7, 3}} {
			if !w.wait(done, time.Now().Add(c.earlier)) {
				t.Fatal("missed what was done")
			}
			time.Sleep(c.pause)
			deadline := time.Now().Add(c.timeout)
			if w.wait(nil, deadline) || !time.Now().Equal(deadline) {
				t.Errorf("%+v: off by %v", c, time.Since(deadline))
			}
		}
	})
}

func TestTheOutboxKeepsMessagesForExchangesThatAreElsewhere(t *testing.T) {
	run(t, func(t *testing.T, f fixture) {
		b := f.backend.(backend).broker
		connection := must(NewOutbox(b).Dial(t.Context(), pool.Login{VHost: "/", User: "ann", Password: "secret"}))
		defer connection.Close()
		outbox := must(connection.OpenChannel(t.Context()))
		defer outbox.Close()
		batch := []pool.Publishing{to("elsewhere", "a"), to("", "jobs")}
		outbox.Publish(soon(), batch)
		wantError(t, errors.Join(batch[0].Outcome, batch[1].Outcome), nil)

		shovel := must(must(b.Connect(broker.Client{VHost: "/", Internal: true})).OpenChannel(1))
		for i, want := range []bool{true, true, false} {
			if must(shovel.Get(broker.OutboxQueue, true)) != want || must(shovel.Get("jobs", true)) {
				t.Fatalf("message %d is not where it should be", i)
			}
		}
	})
}

func TestCallsAreBoundedAndHoldNoChannel(t *testing.T) {
	run(t, func(t *testing.T, f fixture) {
		pools := pool.NewSet(f.backend, pool.Limits{Channels: 1, Waiters: 2, IdleTime: time.Minute})
		channels := must(pools.OpenBy(pool.Login{VHost: "/", User: "ann", Password: "secret"}, time.Time{}))
		request := func() (*pool.Call, error) {
			lease := must(channels.Lease(soon()))
			defer lease.Release()
			return lease.Request(soon(), to("", "jobs"))
		}
		first, second := must(request()), must(request())
		_, err := request()
		wantError(t, err, pool.ErrUnavailable)

		_, err = first.Wait(t.Context(), 2*time.Minute)
		wantError(t, err, pool.ErrNoReply)
		first.Close()
		must(request()).Close() // the pool was not idle meanwhile

		go func() {
			defer second.Close()
			_, err = second.Wait(t.Context(), time.Hour)
		}()
		started := time.Now()
		pools.Close()
		if wantError(t, err, pool.ErrNoReply); time.Since(started) != 0 {
			t.Errorf("closing took %v", time.Since(started))
		}
	})
}
