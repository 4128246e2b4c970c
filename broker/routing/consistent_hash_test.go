package routing

import (
	"fmt"
	"math"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"postern/message"
)

func weighted(weights ...int) (bindings []*binding) {
	for i, weight := range weights {
		bindings = append(bindings, &binding{Key: strconv.Itoa(weight), Name: "q" + strconv.Itoa(i), Destination: i})
	}
	return bindings
}

// owners returns the destination of each of the keys "0" to count-1.
func owners(router Router[int], count int) (destinations []int) {
	for key := range count {
		destinations = append(destinations, router.Match(nil, strconv.Itoa(key), nil)[0].Destination)
	}
	return destinations
}

func TestConsistentHashFollowsWeights(t *testing.T) {
	weights := []int{1, 2, 3, 14}
	shares := make([]float64, len(weights))
	for _, owner := range owners(routerWith(t, ConsistentHash, nil, weighted(weights...)...), 40000) {
		shares[owner] += 20.0 / 40000
	}
	for i, weight := range weights {
		if math.Abs(shares[i]/float64(weight)-1) > 0.08 {
			t.Errorf("weights %v gave shares %v", weights, shares)
		}
	}
}

func TestConsistentHashIgnoresOrderAndMovesLittle(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		weights := rapid.SliceOfN(rapid.IntRange(1, 100), 2, 8).Draw(r, "weights")
		before := owners(routerWith(t, ConsistentHash, nil, weighted(weights...)...), 100)
		shuffled := rapid.Permutation(weighted(weights...)).Draw(r, "order")
		router := routerWith(t, ConsistentHash, nil, shuffled...)
		router.Remove(shuffled[0])
		for key, owner := range owners(router, 100) {
			if gone := shuffled[0].Destination; owner == gone || before[key] != owner && before[key] != gone {
				r.Fatalf("key %d went from %d to %d when %d left", key, before[key], owner, gone)
			}
		}
	})
}

// If this fails, an upgrade would send users' keys to other queues.
func TestConsistentHashNeverChanges(t *testing.T) {
	got := fmt.Sprint(owners(routerWith(t, ConsistentHash, nil, weighted(1, 1, 2)...), 24))
	if want := "[1 0 2 2 2 2 0 2 2 2 2 2 0 2 2 1 1 2 2 0 0 2 1 2]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestConsistentHashOfHeaderOrProperty(t *testing.T) {
	for _, c := range []struct {
		arguments message.Table
		with      func(n int) message.Properties
	}{
		{table("hash-header", "h"), func(n int) message.Properties { return message.Properties{Headers: table("h", int32(n))} }},
		{table("hash-header", "h"), func(n int) message.Properties { return message.Properties{Headers: table("h", float64(n))} }},
		{table("hash-property", "message_id"), func(n int) message.Properties { return message.Properties{MessageID: strconv.Itoa(n)} }},
		{table("hash-property", "correlation_id"), func(n int) message.Properties { return message.Properties{CorrelationID: strconv.Itoa(n)} }},
		{table("hash-property", "timestamp"), func(n int) message.Properties { return message.Properties{Timestamp: message.Timestamp(n)} }},
	} {
		router := routerWith(t, ConsistentHash, c.arguments, weighted(1, 1, 1)...)
		reached := map[*binding]bool{}
		for n := range 50 {
			owner := router.Match(nil, "one key", encode(c.with(n)))[0]
			reached[owner] = true
			if router.Match(nil, "another", encode(c.with(n)))[0] != owner {
				t.Fatalf("%v: the routing key mattered", c.arguments)
			}
		}
		lacking := router.Match(nil, "", encode(message.Properties{}))
		if len(reached) != 3 || len(lacking) != 1 || router.KeyOnly() {
			t.Errorf("%v: reached %d, %d without it, KeyOnly %t", c.arguments, len(reached), len(lacking), router.KeyOnly())
		}
	}
}
