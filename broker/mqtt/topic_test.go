package mqtt

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"postern/broker/mqtt/wire"
	"postern/message"
)

func path(levels ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(levels), 1, 4), func(l []string) string { return strings.Join(l, "/") }).
		Filter(func(path string) bool { _, _, valid := wire.SplitFilter(path); return valid })
}

// matches is the specification's rule, written as plainly as it can be.
func matches(filter, topic []string) bool {
	switch {
	case len(filter) > 0 && filter[0] == "#":
		return true
	case len(filter) == 0 || len(topic) == 0:
		return len(filter) == len(topic)
	}
	return (filter[0] == "+" || filter[0] == topic[0]) && matches(filter[1:], topic[1:])
}

func TestKeysMatchAsTopicsDo(t *testing.T) {
	levels := []string{"", "a", "a.a", ".", "*", "%", "%2E", "$"}
	rapid.Check(t, func(t *rapid.T) {
		topics := rapid.SliceOfDistinct(path(levels...), rapid.ID).Draw(t, "topics")
		filter := path(append(levels, "+", "+", "+", "#", "#")...).Draw(t, "filter")
		sub := newSubscription(filter, 0, 0)
		var live matcher
		var retained retainedSet
		live.replace(nil, sub)
		var want, routed, kept []string
		for _, topic := range topics {
			if matches(strings.Split(filter, "/"), strings.Split(topic, "/")) {
				want = append(want, topic)
			}
			key := string(appendKey(nil, topic))
			if live.look(key); len(live.matches) > 0 {
				routed = append(routed, string(live.topic))
			}
			retained.set(key, append(make([]byte, retainedTimeSize), message.New(message.Parts{RoutingKey: key, Body: []byte(topic)}).Wire()...))
		}
		for _, node := range retained.matches(sub) {
			kept = append(kept, string(node.kept.message().Body()))
		}
		if !slices.Equal(routed, want) || !slices.Equal(slices.Sorted(slices.Values(kept)), slices.Sorted(slices.Values(want))) {
			t.Fatalf("routed %q and kept %q; want %q", routed, kept, want)
		}
		for _, topic := range topics {
			retained.set(string(appendKey(nil, topic)), nil)
		}
		if retained.count != 0 || retained.size != 0 || len(retained.root.children) > 0 {
			t.Fatalf("%d messages and %d bytes are left", retained.count, retained.size)
		}
	})
}

func FuzzTopicMapping(f *testing.F) {
	for _, seed := range []string{"", "a.b/*%2E", "\xff+#\x00", "\ufffd%2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		isTopic := func(topic string) bool {
			return topic != "" && wire.IsText([]byte(topic)) && !strings.ContainsAny(topic, "+#")
		}
		if back := string(appendTopic(nil, string(appendKey(nil, text)))); isTopic(text) && back != text {
			t.Errorf("the topic %q comes back as %q", text, back)
		}
		if topic := string(appendTopic(nil, text)); len(text) <= message.MaxName && !isTopic(topic) {
			t.Errorf("the key %q gives %q", text, topic)
		}
	})
}
