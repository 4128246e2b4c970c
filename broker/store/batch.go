package store

import (
	"encoding/binary"
	"iter"
)

// A batch is the payload of one commit. It refers to large messages, which
// are immutable, so that no transaction holds the lock for as long as a copy takes.
type batch struct {
	bytes    []byte
	inserts  []insert
	inserted int // the size of them all
}

// An insert belongs before bytes[at].
type insert struct {
	at   int
	data []byte
}

func (b *batch) size() int { return len(b.bytes) + b.inserted }

// refer is appendBytes without the copy.
func (b *batch) refer(data []byte) {
	b.bytes = binary.AppendUvarint(b.bytes, uint64(len(data)))
	b.inserts = append(b.inserts, insert{len(b.bytes), data})
	b.inserted += len(data)
}

func (b *batch) pieces() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		from := 0
		for _, each := range b.inserts {
			if !yield(b.bytes[from:each.at]) || !yield(each.data) {
				return
			}
			from = each.at
		}
		yield(b.bytes[from:])
	}
}

func (b *batch) emptied() batch {
	clear(b.inserts)
	return batch{bytes: b.bytes[:0], inserts: b.inserts[:0]}
}
