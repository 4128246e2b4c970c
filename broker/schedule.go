package broker

import (
	"cmp"
	"math/bits"
	"slices"

	"postern/broker/store"
)

// A schedule holds a vhost's delayed messages on disk, as a hierarchical timing
// wheel whose buckets are lanes. A bucket of tier 0 is one tick wide, and each
// tier's are 256 times wider. When a wide bucket's time begins, its messages
// move to narrower ones. So there are at most 256 lanes a tier, however many
// messages wait, and each message moves only a few times.
type schedule struct {
	vhost    *vhost
	buckets  []bucket // in the order in which they open
	reminder reminder
}

const (
	tickMilliseconds = 8
	tierBits         = 8
	releasesPerRun   = 1024
)

type bucket struct {
	opens int64 // in ticks
	tier  int64
	lane  *store.Lane
}

// compareBuckets puts a wide bucket before the narrow one that it may feed.
func compareBuckets(a, b bucket) int {
	return cmp.Or(cmp.Compare(a.opens, b.opens), cmp.Compare(b.tier, a.tier))
}

// add has a message released once the time due has passed. The bucket is chosen
// as seen from the tick from, and is narrower the nearer that is.
func (s *schedule) add(p *parcel, due, from int64) (logged bool) {
	b := s.vhost.broker
	tick := due/tickMilliseconds + 1 // Rounding up means never early.
	tier := int64(max(bits.Len64(uint64(tick^min(from, tick)))-1, 0) / tierBits)
	wanted := bucket{opens: tick &^ (1<<(tier*tierBits) - 1), tier: tier}
	i, found := slices.BinarySearchFunc(s.buckets, wanted, compareBuckets)
	if !found {
		name := record{"kind": delayLane, "vhost": s.vhost.name, "due": wanted.opens, "tier": tier}.encode()
		wanted.lane = b.store.CreateLane(string(name), true)
		s.insert(wanted)
	}
	return b.enqueue(p, due, p.persistent, s.buckets[i].lane)
}

func (s *schedule) insert(added bucket) {
	b := s.vhost.broker
	added.lane.OnLoad = b.background(s.remind)
	i, _ := slices.BinarySearchFunc(s.buckets, added, compareBuckets)
	s.buckets = slices.Insert(s.buckets, i, added)
	b.remindBy(&s.reminder, added.opens*tickMilliseconds, s)
}

func (s *schedule) restoreBucket(r record, lane *store.Lane) {
	s.insert(bucket{r.number("due"), r.number("tier"), lane})
}

// remind empties the buckets that have opened.
func (s *schedule) remind() {
	b := s.vhost.broker
	if b.store.Congested() != nil {
		b.remindBy(&s.reminder, b.now+congestionPause, s)
		return
	}
	budget := releasesPerRun
	for i := 0; i < len(s.buckets); {
		first := s.buckets[i]
		if opens := first.opens * tickMilliseconds; opens > b.now || budget == 0 {
			b.remindBy(&s.reminder, max(opens, b.now), s)
			return
		}
		head := first.lane.Head()
		switch {
		case first.lane.Len() == 0:
			first.lane.Drop()
			s.buckets = slices.Delete(s.buckets, i, i+1)
		case head != nil:
			s.advance(first, head)
			budget--
		case first.lane.Damage() != nil:
			i++ // The store has reported it, and later messages need not wait.
		default:
			return
		}
	}
}

// advance releases a bucket's first message, or moves it to a narrower one.
func (s *schedule) advance(from bucket, head *store.Entry) {
	entry := *head
	from.lane.Take(head)
	from.lane.Settle(entry.Ref)
	if from.tier == 0 {
		s.vhost.release(entry.Message, entry.Persistent)
	} else {
		s.add(&parcel{message: entry.Message, persistent: entry.Persistent}, entry.Time, from.opens)
	}
}

func (s *schedule) drop() {
	for _, each := range s.buckets {
		each.lane.Drop()
	}
	s.buckets = nil
	s.reminder.cancel()
}
