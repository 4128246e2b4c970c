package routing

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"math"
	"strconv"

	"postern/broker/internal/erlang"
	"postern/message"
)

// consistentHash matches exactly one binding, by weighted rendezvous hashing:
// each destination draws a number from its name and the message's key, and the
// best draw wins. So the choice depends on the set of bindings and never on
// their order, and a change moves only the keys that its destination gains or
// loses. A destination that is bound twice has the greater of its weights.
//
// The hash functions are part of the product's behaviour: changing them would
// move keys between queues on an upgrade.
type consistentHash[D any] struct {
	// hashMessage is nil when the routing key is what is hashed.
	hashMessage func(message.RawProperties) uint64
	bindings    bindingList[D]
	shares      []share // parallel to bindings
}

type share struct {
	seed   uint64
	weight float64
}

func newConsistentHash[D any](arguments message.Table) (Router[D], error) {
	header, byHeader := arguments.Get("hash-header")
	property, byProperty := arguments.Get("hash-property")
	router := &consistentHash[D]{}
	switch {
	case byHeader && byProperty:
		return nil, refusal("hash-header and hash-property are mutually exclusive")
	case byHeader:
		name, ok := header.(string)
		if !ok {
			return nil, refusal("hash-header must be a string: the name of a header")
		}
		router.hashMessage = func(p message.RawProperties) uint64 { return hashHeader(p, name) }
	case byProperty:
		name, _ := property.(string)
		read := hashableProperties[name]
		if read == nil {
			return nil, refusal(fmt.Sprintf("Unsupported property: %v", property))
		}
		router.hashMessage = func(p message.RawProperties) uint64 {
			decoded, _ := p.Decode() // what does not parse counts as absent
			return hashValue(read(decoded))
		}
	}
	return router, nil
}

var hashableProperties = map[string]func(message.Properties) any{
	"correlation_id": func(p message.Properties) any { return p.CorrelationID },
	"message_id":     func(p message.Properties) any { return p.MessageID },
	"timestamp":      func(p message.Properties) any { return p.Timestamp },
}

func (c *consistentHash[D]) KeyOnly() bool { return c.hashMessage == nil }

func (c *consistentHash[D]) Add(b *Binding[D]) error {
	weight, err := strconv.ParseInt(b.Key, 10, 64)
	if err != nil {
		return refusal("The binding key must be an integer: " + erlang.Term(b.Key))
	}
	if weight < 1 {
		return refusal("The binding key must be greater than 0")
	}
	c.bindings.add(b)
	c.shares = append(c.shares, share{mix(hashBytes([]byte(b.Name))), float64(weight)})
	return nil
}

func (c *consistentHash[D]) Remove(b *Binding[D]) {
	if c.bindings.remove(b) {
		last := len(c.bindings)
		c.shares[b.position] = c.shares[last]
		c.shares = c.shares[:last]
	}
}

func (c *consistentHash[D]) Match(dst []*Binding[D], key string, properties message.RawProperties) []*Binding[D] {
	if len(c.shares) == 0 {
		return dst
	}
	var hash uint64
	if c.hashMessage == nil {
		hash = hashBytes([]byte(key))
	} else {
		hash = c.hashMessage(properties)
	}
	// With u uniform, -ln(1-u)/weight is exponential, and the least of several
	// is each one's in proportion to its weight.
	winner, least := 0, math.Inf(1)
	for i, s := range c.shares {
		u := float64(int64(mix(hash^s.seed)>>11)) / (1 << 53)
		if u >= least*s.weight {
			continue // -ln(1-u) is at least u, which spares most logarithms
		}
		if draw := -math.Log1p(-u) / s.weight; draw < least {
			winner, least = i, draw
		}
	}
	return append(dst, c.bindings[winner])
}

// hashHeader gives all messages that lack the header the same hash.
func hashHeader(properties message.RawProperties, name string) uint64 {
	value, _ := rawHeaders(properties).Get(name)
	return hashValue(value)
}

func hashValue(value any) uint64 {
	switch v := canonical(value).(type) {
	case string:
		return hashBytes([]byte(v))
	case int64:
		return hashBytes(binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(v)))
	default:
		return hashBytes(fmt.Append(nil, v))
	}
}

func hashBytes(b []byte) uint64 {
	h := fnv.New64a()
	h.Write(b)
	return h.Sum64()
}

// mix is the finalizer of SplitMix64: each bit in changes half the bits out.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
