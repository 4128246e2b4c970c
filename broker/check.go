package broker

import (
	"errors"
	"fmt"
	"io"

	"go.uber.org/zap"

	"postern/broker/store"
	"postern/broker/store/vfs"
)

// Backup writes a consistent copy of the data directory as a tar archive, for
// [store.Unpack]. It has all that was confirmed before the call.
func (b *Broker) Backup(w io.Writer) error { return b.store.Backup(w) }

// A Report is what [Check] found.
type Report struct {
	// Messages and Records count what is intact. Records are definitions and keys.
	Messages, Records int64
	// Losses have each lane described in words.
	Losses []store.Loss
}

// Check reads a stopped broker's data and reports all damage, changing nothing.
// If saveTo is not nil, it gets a working copy of the rest.
func Check(data, saveTo vfs.FS, logger *zap.Logger) (Report, error) {
	found, err := store.Check(data, saveTo, store.Options{Logger: logger}, func(id uint64) string {
		return string(record{"kind": queueLane, "vhost": defaultVHost, "queue": fmt.Sprint("postern.salvaged.", id), "priority": int64(0)}.encode())
	})
	report := Report{Records: int64(found.Values), Losses: found.Losses}
	for lane, entries := range found.Entries {
		if r, _ := decodeRecord([]byte(lane)); r.text("kind") == keysLane {
			report.Records += entries
		} else {
			report.Messages += entries
		}
	}
	for i, loss := range report.Losses {
		if loss.Lane != "" {
			report.Losses[i].Lane = describeLane(loss.Lane)
		}
	}
	if err != nil || saveTo == nil {
		return report, err
	}
	b, err := Open(Config{FS: saveTo, Logger: logger, salvaging: true})
	if err != nil {
		return report, err
	}
	return report, errors.Join(b.Err(), b.Close())
}

func describeLane(name string) string {
	switch r, _ := decodeRecord([]byte(name)); r.text("kind") {
	case queueLane:
		return resource{"queue", r.text("queue"), r.text("vhost")}.String()
	case delayLane:
		return fmt.Sprintf("the delayed messages of vhost '%s'", r.text("vhost"))
	}
	return "the idempotency keys"
}

// adoptOrphan makes up what a lane belongs to, when the record of that was lost.
func (b *Broker) adoptOrphan(lane *store.Lane) {
	r, _ := decodeRecord([]byte(lane.Name()))
	if b.vhosts[r.text("vhost")] == nil {
		b.putVHost(VHostSpec{Name: r.text("vhost")})
	}
	if v, name := b.vhosts[r.text("vhost")], r.text("queue"); r.text("kind") == queueLane && v.queues[name] == nil && name != OutboxQueue {
		v.createQueue(QueueSpec{Name: name, Durable: true}, nil)
	}
	b.log.Warn("the definition was lost, and is made anew with no arguments", zap.String("of", describeLane(lane.Name())))
	checked(b.restoreLane(lane))
}
