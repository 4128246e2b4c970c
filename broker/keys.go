package broker

import (
	"encoding/binary"
	"fmt"
	"strings"

	"postern/broker/store"
	"postern/internal/idempotency"
	"postern/message"
)

// A keyring remembers idempotency keys. Each generation of its window has a lane
// that is read only at start-up and dropped whole, so that millions of keys add
// nothing to a checkpoint. A key is an entry whose routing key is the user, and
// whose body is the key's 12 bytes and the fingerprint's 4.
type keyring struct {
	broker   *Broker
	window   *idempotency.Window
	lanes    []keyLane // oldest first
	reminder reminder
}

type keyLane struct {
	*store.Lane
	ends int64
}

// remember makes a key durable only if its message is: a retry must not be told
// that a message is there which a restart has dropped.
func (k *keyring) remember(user string, claim idempotency.Claim, durable bool) {
	b := k.broker
	ends := k.window.Generation(b.now)
	k.window.Add(user, claim, ends)
	b.remindBy(&k.reminder, k.window.Expiry(ends), k)
	if !durable {
		return
	}
	if n := len(k.lanes); n == 0 || k.lanes[n-1].ends != ends {
		name := record{"kind": keysLane, "ends": ends}.encode()
		k.lanes = append(k.lanes, keyLane{b.store.CreateLane(string(name), true), ends})
	}
	var body [len(claim.Key) + 4]byte
	binary.BigEndian.PutUint32(body[copy(body[:], claim.Key[:]):], claim.Fingerprint)
	b.store.Enqueue(message.New(message.Parts{RoutingKey: user, Body: body[:]}), 0, true, k.lanes[len(k.lanes)-1].Lane)
}

func (k *keyring) remind() {
	b := k.broker
	if next, ok := k.window.Forget(b.now); ok {
		b.remindBy(&k.reminder, next, k)
	}
	for len(k.lanes) > 0 && k.window.Expiry(k.lanes[0].ends) <= b.now {
		k.lanes[0].Drop()
		k.lanes = k.lanes[1:]
	}
}

func (k *keyring) restoreLane(r record, lane *store.Lane) {
	k.lanes = append(k.lanes, keyLane{lane, r.number("ends")})
}

// recall reads the keys back. It is called outside a transaction, before any
// client is let in. Keys behind damage, which the store reports, are lost.
func (k *keyring) recall() error {
	b, loaded := k.broker, make(chan struct{}, 1)
	b.begin()
	defer b.end()
	k.remind()
	var user string
	for _, lane := range k.lanes {
		lane.OnLoad = func() {
			select {
			case loaded <- struct{}{}:
			default:
			}
		}
		for lane.Len() > 0 {
			head := lane.Head()
			if head == nil && lane.Damage() != nil {
				break
			} else if head == nil {
				b.end()
				err := awaitLoad(loaded)
				if b.begin(); err != nil {
					return fmt.Errorf("cannot read the idempotency keys: %w", err)
				}
				continue
			}
			if name := head.Message.RoutingKey(); name != user {
				user = strings.Clone(name) // It must not keep its block in memory.
			}
			var claim idempotency.Claim
			body := head.Message.Body()
			claim.Fingerprint = binary.BigEndian.Uint32(body[copy(claim.Key[:], body):])
			k.window.Add(user, claim, lane.ends)
			lane.Take(head)
		}
	}
	k.remind()
	return nil
}
