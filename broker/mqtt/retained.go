package mqtt

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"postern/broker"
	"postern/broker/mqtt/wire"
	"postern/message"
)

// A retainedSet finds a vhost's retained messages by filter. Their bytes are
// those in the annex.
type retainedSet struct {
	// The lock guards the rest. It is held from routing a retained message until
	// that is kept, so a new subscriber gets it one way or the other, and never
	// gets an older one after it.
	sync.Mutex
	config      *Config
	root        retainedNode
	count, size int
	nextSweep   int64 // nothing need be looked at for its expiry before this
}

// A retainedNode stands for the routing keys that start with certain words.
type retainedNode struct {
	parent   *retainedNode
	word     string
	children map[string]*retainedNode
	kept     retainedMessage // nil if no key ends here
}

// A retainedMessage is the time in Unix milliseconds, and then the message.
type retainedMessage []byte

const (
	retainedTimeSize = 8
	// nodeSize is about what a node takes. It counts, or deep topics would be free.
	nodeSize = 128
)

func (r retainedMessage) message() message.Message {
	m, _ := message.FromWire(r[retainedTimeSize:])
	return m
}

// expires is in Unix milliseconds.
func (r retainedMessage) expires() int64 {
	var summary message.Summary
	m := r.message()
	_ = m.Properties().Summarize(&summary)
	n := notesOf(m)
	if seconds, expires := lifetime(&summary, &n); expires {
		return int64(binary.BigEndian.Uint64(r)) + 1000*int64(seconds)
	}
	return math.MaxInt64
}

func (s *retainedSet) load(config *Config, values map[string][]byte) {
	s.config = config
	for key, data := range values {
		s.set(key, data)
	}
}

// find returns the node of a key or, with how many more it would take, the last on the way.
func (s *retainedSet) find(key string) (node *retainedNode, missing int) {
	node = &s.root
	for word := range strings.SplitSeq(key, ".") {
		if child := node.children[word]; child != nil && missing == 0 {
			node = child
		} else {
			missing++
		}
	}
	return node, missing
}

// set removes the key if kept is nil.
func (s *retainedSet) set(key string, kept retainedMessage) {
	node := &s.root
	for word := range strings.SplitSeq(key, ".") {
		child := node.children[word]
		if child == nil {
			if node.children == nil {
				node.children = map[string]*retainedNode{}
			}
			child = &retainedNode{parent: node, word: strings.Clone(word)}
			node.children[child.word] = child
			s.size += nodeSize
		}
		node = child
	}
	s.count += min(len(kept), 1) - min(len(node.kept), 1)
	s.size += len(kept) - len(node.kept)
	if node.kept = kept; kept != nil {
		s.nextSweep = min(s.nextSweep, max(kept.expires(), time.Now().Add(time.Second).UnixMilli()))
	}
	for ; node.parent != nil && node.kept == nil && len(node.children) == 0; node = node.parent {
		delete(node.parent.children, node.word)
		s.size -= nodeSize
	}
}

func (s *retainedSet) fits(m message.Message) bool {
	count, size := s.count+1, s.size+retainedTimeSize+len(m.Wire())
	node, missing := s.find(m.RoutingKey())
	if size += missing * nodeSize; missing == 0 && node.kept != nil {
		count, size = count-1, size-len(node.kept)
	}
	return count <= max(s.count, s.config.MaxRetained) && size <= max(s.size, s.config.MaxRetainedSize)
}

// checkRoom may stage the removal of expired messages.
func (s *retainedSet) checkRoom(ch *broker.Channel, m message.Message) error {
	if len(m.Body()) == 0 || s.fits(m) {
		return nil
	}
	if s.sweep(ch); s.fits(m) {
		return nil
	}
	return wire.QuotaExceeded.Errorf("the vhost has its limit of %d retained messages or %d bytes", s.config.MaxRetained, s.config.MaxRetainedSize)
}

func (s *retainedSet) sweep(ch *broker.Channel) {
	now := time.Now().UnixMilli()
	if now < s.nextSweep {
		return
	}
	next := int64(math.MaxInt64)
	for _, node := range s.root.appendMatches(nil, []string{"#"}) {
		if expires := node.kept.expires(); expires > now {
			next = min(next, expires)
			continue
		}
		key := node.kept.message().RoutingKey()
		ch.Set(broker.Value{Group: retainedGroup, Key: key})
		s.set(key, nil)
	}
	s.nextSweep = max(next, now+time.Second.Milliseconds())
}

// keep retains a message that is staged on the channel, in the same step. If
// it is empty, or there is no room, its topic is left without one.
func (s *retainedSet) keep(ch *broker.Channel, m message.Message, flush func() error) error {
	var kept retainedMessage
	if err := s.checkRoom(ch, m); err != nil {
		s.config.Logger.Warn("not retaining an MQTT message", zap.Error(err))
	} else if len(m.Body()) > 0 {
		kept = binary.BigEndian.AppendUint64(make([]byte, 0, retainedTimeSize+len(m.Wire())), uint64(time.Now().UnixMilli()))
		kept = append(kept, m.Wire()...)
	}
	key := strings.Clone(m.RoutingKey())
	ch.Set(broker.Value{Group: retainedGroup, Key: key, Data: kept})
	err := flush()
	if err == nil || errors.Is(err, errRejected) { // It is kept even if a queue refuses it.
		s.set(key, kept)
	}
	return err
}

// appendMatches appends the nodes below n that have a message and match the words.
func (n *retainedNode) appendMatches(dst []*retainedNode, words []string) []*retainedNode {
	if n.kept != nil && (len(words) == 0 || words[0] == "#") {
		dst = append(dst, n)
	}
	switch {
	case len(words) == 0:
	case words[0] == "#":
		for _, child := range n.children {
			dst = child.appendMatches(dst, words)
		}
	case words[0] == "*":
		for _, child := range n.children {
			dst = child.appendMatches(dst, words[1:])
		}
	case n.children[words[0]] != nil:
		dst = n.children[words[0]].appendMatches(dst, words[1:])
	}
	return dst
}

func (s *retainedSet) matches(sub *subscription) []*retainedNode {
	s.Lock()
	defer s.Unlock()
	return s.root.appendMatches(nil, strings.Split(sub.Key, "."))
}

// replay hands deposit the present messages of some nodes, as copies for a new
// subscription, and returns the other nodes.
func (s *retainedSet) replay(nodes []*retainedNode, sub *subscription, deposit func([]message.Message) error) ([]*retainedNode, error) {
	const batchSize = 256 << 10
	s.Lock()
	defer s.Unlock()
	var copies []message.Message
	now := time.Now().UnixMilli()
	for size := 0; len(nodes) > 0 && size < batchSize; nodes = nodes[1:] {
		kept := nodes[0].kept
		if size += len(kept); kept != nil && kept.expires() > now && !hiddenFrom(sub.Key, kept.message().RoutingKey()) {
			copies = append(copies, kept.copyFor(sub, now))
		}
	}
	return nodes, deposit(copies)
}

func (r retainedMessage) copyFor(sub *subscription, now int64) message.Message {
	m := r.message()
	parts, n := m.Parts(), notesOf(m)
	n.replayed, n.identifier, n.qos = true, sub.identifier, sub.options.QoS()
	if expires := r.expires(); expires != math.MaxInt64 {
		properties, _ := parts.Properties.Decode()
		n.expiry = uint32(min((expires-now+999)/1000, math.MaxUint32))
		properties.Expiration = expiration(n.expiry)
		parts.Properties, _ = properties.Append(nil)
	}
	parts.Annotations = n.appendTo(nil)
	return message.New(parts)
}
