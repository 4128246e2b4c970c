package routing

import (
	"slices"
	"strings"
	"sync"

	"postern/message"
)

// topic matches keys of dot-separated words against patterns, in which * stands
// for one word and # for any number. The empty key has no words.
//
// The patterns form a trie. A match reads the key once and keeps the set of
// nodes that it could have reached, so it never backtracks: at worst it visits
// each node once per word.
type topic[D any] struct {
	root  topicNode[D]
	walks sync.Pool // of *topicWalk[D]
}

type topicNode[D any] struct {
	parent     *topicNode[D]
	word       string // that leads here from the parent
	literals   map[string]*topicNode[D]
	star, hash *topicNode[D]
	bindings   bindingList[D]
	// afterHash is set on a # node and all below it: only those can be reached
	// at more than one place in a key.
	afterHash bool
}

func newTopic[D any]() *topic[D] {
	return &topic[D]{walks: sync.Pool{New: func() any {
		return &topicWalk[D]{entered: map[*topicNode[D]]struct{}{}}
	}}}
}

func (t *topic[D]) KeyOnly() bool { return true }

func (t *topic[D]) Add(b *Binding[D]) error {
	node := &t.root
	for _, word := range steps(b.Key) {
		child := node.child(word)
		if child == nil {
			child = &topicNode[D]{parent: node, word: word, afterHash: node.afterHash || word == "#"}
			node.setChild(word, child)
		}
		node = child
	}
	node.bindings.add(b)
	return nil
}

func (t *topic[D]) Remove(b *Binding[D]) {
	node := &t.root
	for _, word := range steps(b.Key) {
		if node = node.child(word); node == nil {
			return
		}
	}
	node.bindings.remove(b)
	for ; node.parent != nil && node.unused(); node = node.parent {
		node.parent.setChild(node.word, nil)
	}
}

func (t *topic[D]) Match(dst []*Binding[D], key string, _ message.RawProperties) []*Binding[D] {
	walk := t.walks.Get().(*topicWalk[D])
	walk.enter(&t.root)
	for more := key != ""; more && len(walk.reached)+len(walk.hashes) > 0; {
		var word string
		word, key, more = strings.Cut(key, ".")
		walk.step(word)
	}
	dst = walk.finish(dst)
	t.walks.Put(walk)
	return dst
}

func words(pattern string) []string {
	if pattern == "" {
		return nil
	}
	return strings.Split(pattern, ".")
}

// steps makes one # of a run of them, which matches the same. Each would be a
// node to visit at every word of every key.
func steps(pattern string) []string {
	return slices.CompactFunc(words(pattern), func(a, b string) bool { return a == "#" && b == "#" })
}

func (n *topicNode[D]) child(word string) *topicNode[D] {
	switch word {
	case "*":
		return n.star
	case "#":
		return n.hash
	}
	return n.literals[word]
}

// setChild adds a child, or removes one if child is nil.
func (n *topicNode[D]) setChild(word string, child *topicNode[D]) {
	switch {
	case word == "*":
		n.star = child
	case word == "#":
		n.hash = child
	case child == nil:
		delete(n.literals, word)
	case n.literals == nil:
		n.literals = map[string]*topicNode[D]{word: child}
	default:
		n.literals[word] = child
	}
}

func (n *topicNode[D]) unused() bool {
	return len(n.bindings) == 0 && len(n.literals) == 0 && n.star == nil && n.hash == nil
}

// A topicWalk is the set of nodes that match the words read so far.
type topicWalk[D any] struct {
	reached  []*topicNode[D]            // other than # nodes
	hashes   []*topicNode[D]            // # nodes, which take any word and so stay for good
	entered  map[*topicNode[D]]struct{} // those of hashes that could be entered again
	previous []*topicNode[D]            // room for the next step
}

// enter adds a node, and the # nodes that follow it, since they need no word.
func (w *topicWalk[D]) enter(node *topicNode[D]) {
	w.reached = append(w.reached, node)
	for ; node.hash != nil; node = node.hash {
		if node.afterHash {
			if _, again := w.entered[node.hash]; again {
				return
			}
			w.entered[node.hash] = struct{}{}
		}
		w.hashes = append(w.hashes, node.hash)
	}
}

func (w *topicWalk[D]) step(word string) {
	w.previous, w.reached = w.reached, w.previous[:0]
	for _, nodes := range [...][]*topicNode[D]{w.previous, w.hashes} {
		for _, node := range nodes {
			if child := node.literals[word]; child != nil {
				w.enter(child)
			}
			if node.star != nil {
				w.enter(node.star)
			}
		}
	}
}

// finish appends the bindings of the set to dst, and empties the set.
func (w *topicWalk[D]) finish(dst []*Binding[D]) []*Binding[D] {
	for _, nodes := range [...][]*topicNode[D]{w.reached, w.hashes} {
		for _, node := range nodes {
			dst = append(dst, node.bindings...)
		}
	}
	w.reached, w.hashes = w.reached[:0], w.hashes[:0]
	clear(w.entered)
	return dst
}
