package store

import (
	"slices"
	"sort"
)

// A span is the sequence numbers in [from, to).
type span struct{ from, to uint64 }

// A spanSet is sorted, and its spans neither touch nor are empty. Messages are
// mostly settled in order, so it mostly holds one span.
type spanSet []span

// extend adds a span that lies after all the others.
func (s *spanSet) extend(next span) {
	if last := len(*s) - 1; last >= 0 && (*s)[last].to == next.from {
		(*s)[last].to = next.to
		return
	}
	*s = append(*s, next)
}

func (s *spanSet) remove(gone span) {
	set := *s
	first := set.search(gone.from)
	end := first
	for end < len(set) && set[end].from < gone.to {
		end++
	}
	if first == end {
		return
	}
	kept := make([]span, 0, 2)
	if set[first].from < gone.from {
		kept = append(kept, span{set[first].from, gone.from})
	}
	if set[end-1].to > gone.to {
		kept = append(kept, span{gone.to, set[end-1].to})
	}
	*s = slices.Replace(set, first, end, kept...)
}

// search returns the index of the first span that ends after seq.
func (s spanSet) search(seq uint64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].to > seq })
}

func (s spanSet) contains(seq uint64) bool {
	if len(s) == 1 {
		return s[0].from <= seq && seq < s[0].to
	}
	i := s.search(seq)
	return i < len(s) && s[i].from <= seq
}

// end returns the number after the highest in a set that is not empty.
func (s spanSet) end() uint64 { return s[len(s)-1].to }

func (s spanSet) count() (n int64) {
	for _, each := range s {
		n += int64(each.to - each.from)
	}
	return n
}
