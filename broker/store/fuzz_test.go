package store

import (
	"bytes"
	"testing"
	"time"

	"postern/broker/store/vfs/lossy"
	"postern/message"
)

var sample = message.New(message.Parts{Exchange: "x", RoutingKey: "key", Body: []byte("body")})

// sampleStore has done one of every operation, and committed none.
func sampleStore() *Store {
	s := newStore(lossy.New(), Options{})
	a, b := s.CreateLane("a", true), s.CreateLane("b", true)
	s.Enqueue(sample, 1, true, a, b)
	s.Enqueue(sample, 2, true, a)
	head := *a.Head()
	a.Take(&head)
	a.Settle(head.Ref)
	s.logSettling(a)
	b.Drop()
	s.Set("key", []byte("value"), time.Unix(1, 0))
	s.Delete("key")
	return s
}

func FuzzReplay(f *testing.F) {
	f.Add(sampleStore().pending.Bytes)
	f.Fuzz(func(t *testing.T, payload []byte) {
		s := newStore(lossy.New(), Options{})
		if s.replay(payload) != nil {
			return
		}
		for _, lane := range s.Lanes() {
			for _, b := range lane.blocks {
				if len(b.live) == 0 || b.live.end() > lane.next {
					t.Fatalf("a block has %v live in a lane that ends at %d", b.live, lane.next)
				}
			}
		}
	})
}

func FuzzManifest(f *testing.F) {
	at := &extent{segment: &segment{number: 1, size: 9}, length: 9, count: 3}
	m := manifest{nextLane: 2, lanes: []laneState{{id: 1, name: "a", next: 9, blocks: []blockState{{at, spanSet{{1, 3}, {5, 6}}}}}}}
	f.Add(m.append(nil))
	f.Fuzz(func(t *testing.T, payload []byte) {
		s := newStore(lossy.New(), Options{})
		if s.restore(payload, 1) == nil && len(s.lanes)+len(s.segments) > len(payload) {
			t.Fatal("more was made than the payload describes")
		}
	})
}

func FuzzBlock(f *testing.F) {
	f.Add(appendEntries(nil, []Entry{{Seq: 3, Persistent: true, Time: 5, Message: sample}}))
	f.Fuzz(func(t *testing.T, payload []byte) {
		entries, err := decodeEntries(nil, payload)
		if err != nil {
			return
		}
		encoded := appendEntries(nil, entries)
		again, err := decodeEntries(nil, encoded)
		if err != nil || !bytes.Equal(appendEntries(nil, again), encoded) {
			t.Fatalf("entries changed on their way through a block: %v", err)
		}
	})
}
