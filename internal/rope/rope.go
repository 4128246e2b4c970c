// Package rope gathers output without copying its large parts, so that no lock
// is held for such a copy and no buffer has to grow for it. It writes nothing.
package rope

import "iter"

// A Rope is bytes with others inserted between them. Its zero value is empty.
type Rope struct {
	// Bytes may be appended to.
	Bytes []byte

	inserts  []insert
	inserted int // the size of them all
}

type insert struct {
	at   int
	data []byte
}

// Insert puts data, which must not change, before Bytes[at]. That is at or after
// the last such place, and Bytes must reach it before the rope is read.
func (r *Rope) Insert(at int, data []byte) {
	r.inserts = append(r.inserts, insert{at, data})
	r.inserted += len(data)
}

// Size includes what was inserted.
func (r *Rope) Size() int { return len(r.Bytes) + r.inserted }

// Pieces yields all of the rope, in order.
func (r *Rope) Pieces() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		from := 0
		for _, each := range r.inserts {
			if !yield(r.Bytes[from:each.at]) || !yield(each.data) {
				return
			}
			from = each.at
		}
		yield(r.Bytes[from:])
	}
}

// Emptied lets go of what was inserted, and returns a rope that reuses the memory.
func (r *Rope) Emptied() Rope {
	clear(r.inserts)
	return Rope{Bytes: r.Bytes[:0], inserts: r.inserts[:0]}
}
