package store

import (
	"container/list"
	"sort"
	"sync"
	"unsafe"

	"postern/message"
)

const (
	// maxBlockEntries keeps what a block costs in RAM near nothing per message.
	maxBlockEntries = 4096
	entryMemory     = int64(unsafe.Sizeof(Entry{}))
)

// A Ref is what it takes to settle or return a message that was taken from a
// lane. It is small, so messages in flight need not stay in memory.
type Ref struct {
	Seq        uint64 // the message's place in its lane
	BodySize   uint32
	Persistent bool // it is in the log, and survives a restart
}

// An Entry is a message in a lane.
type Entry struct {
	Ref
	Time    int64 // as given to Enqueue
	Message message.Message
}

// A block is a run of a lane's entries. It starts in memory, and a checkpoint
// replaces it with one that is stored in a segment and loaded when needed.
type block struct {
	lane *Lane
	live spanSet // what is not settled; a block leaves its lane when it is empty
	extent

	// entries is nil while the block is only on disk. Those at or after the
	// lane's cursor are all live, unless the block is pierced.
	entries   []Entry
	wireBytes int64 // of the messages in entries

	persistent bool // some entry is
	inherited  bool // from an earlier run, so its transient entries are void
	sealed     bool // a checkpoint may be reading entries, which are now fixed
	pierced    bool // entries were removed out of turn
	loading    bool
	damage     error  // why it cannot be loaded
	goneAt     uint64 // the commit in which it left its lane, or 0

	cached    *list.Element
	successor *block // set only while a checkpoint is installed
}

// An extent is where a block is stored. The record's payload has, for each
// entry: the step from the sequence number before, the step from the time
// before, 1 if it is persistent, and the message in wire form.
type extent struct {
	segment *segment // nil until the block is stored
	offset  int64
	length  int64
	count   int64 // entries, settled ones too
}

// spareBlocks saves a queue that keeps running empty from allocating each time.
var spareBlocks = sync.Pool{New: func() any { return new(block) }}

func (b *block) stored() bool { return b.segment != nil }

func (b *block) gone() bool { return b.goneAt != 0 }

func (b *block) memory() int64 { return b.wireBytes + int64(cap(b.entries))*entryMemory }

// liveSize estimates the bytes that storing the live entries takes.
func (b *block) liveSize() int64 {
	size, count := b.length, b.count
	if !b.stored() {
		size, count = b.wireBytes, int64(len(b.entries))
	}
	return size * min(b.live.count(), count) / max(count, 1)
}

// search returns the index of the first entry at or after seq.
func (b *block) search(seq uint64) int {
	return sort.Search(len(b.entries), func(i int) bool { return b.entries[i].Seq >= seq })
}

// appendLive appends those entries that are still worth having. dst may be
// entries[:0].
func appendLive(dst, entries []Entry, live spanSet, inherited bool) []Entry {
	for i := range entries {
		if e := &entries[i]; (e.Persistent || !inherited) && live.contains(e.Seq) {
			dst = append(dst, *e)
		}
	}
	return dst
}

func appendEntries(dst []byte, entries []Entry) []byte {
	var seq uint64
	var time int64
	for i := range entries {
		e := &entries[i]
		dst = appendNumbers(dst, e.Seq-seq, uint64(e.Time-time), bit(e.Persistent))
		dst = appendBytes(dst, e.Message.Wire())
		seq, time = e.Seq, e.Time
	}
	return dst
}

// decodeEntries appends entries whose messages share memory with the payload.
func decodeEntries(dst []Entry, payload []byte) ([]Entry, error) {
	var e Entry
	for d := (decoder{rest: payload}); d.more(); {
		e.Seq += d.number()
		e.Time += int64(d.number())
		e.Persistent = d.number() == 1
		if e.Message = d.message(d.bytes()); d.err != nil {
			return nil, d.err
		}
		e.BodySize = uint32(len(e.Message.Body()))
		dst = append(dst, e)
	}
	return dst, nil
}
