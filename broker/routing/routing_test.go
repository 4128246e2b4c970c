package routing

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"postern/message"
)

type binding = Binding[int]

// table builds a table from names and values in turn.
func table(pairs ...any) (t message.Table) {
	for pair := range slices.Chunk(pairs, 2) {
		t = append(t, message.Field{Name: pair[0].(string), Value: pair[1]})
	}
	return t
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func encode(p message.Properties) message.RawProperties { return must(p.Append(nil)) }

func routerWith(t testing.TB, kind string, arguments message.Table, bindings ...*binding) Router[int] {
	t.Helper()
	router := must(New[int](kind, arguments))
	for _, b := range bindings {
		if err := router.Add(b); err != nil {
			t.Fatal(err)
		}
	}
	return router
}

// These cases are also put to a real RabbitMQ, under the tag "integration".
var (
	topicCases = []struct {
		pattern, key string
		want         bool
	}{
		{"a.*.c.#", "a.b.c", true}, {"a.*.c.#", "a..c", true}, {"a.*.c.#", "a.c", false},
		{"#", "", true}, {"#.#", "", true}, {"", "", true}, {"*", "", false}, {"", "a", false},
		{"a.*", "a.", true}, {"a.*", "a", false}, {"a*", "ab", false}, {"a*", "a*", true},
		{"*.*", ".", true}, {"*", "#", true}, {"a", "*", false}, {"a.b", "#", false},
		{"#.a.#.a", "a.a.a", true}, {"#.*", "", false}, {".", ".", true}, {"#.", "a.", true},
	}

	headerCases = []struct {
		arguments, headers message.Table
		want               bool
	}{
		{nil, nil, true},
		{table("x-match", "any"), table("a", "1"), false},
		{table("a", int32(1)), table("a", int8(1)), true},
		{table("a", int32(1)), table("a", "1"), false},
		{table("a", int32(1)), table("a", 1.0), false},
		{table("a", int32(1)), table("a", true), false},
		{table("a", float32(1.5)), table("a", 1.5), true},
		{table("a", "s"), table("a", []byte("s")), true},
		{table("a", []any{"s", int32(1)}), table("a", []any{"s", int32(1)}), true},
		{table("a", []any{int32(1)}), table("a", []any{int64(1)}), false},
		{table("a", table("b", "c")), table("a", table("b", "c")), true},
		{table("a", int32(1000)), table("a", message.Timestamp(1)), true},
		{table("a", message.Timestamp(1)), table("a", message.Timestamp(1)), false},
		{table("a", nil), table("a", "anything"), true},
		{table("a", nil), table("a", nil), true},
		{table("a", nil), table("b", "1"), false},
		{table("a", "1", "b", "2"), table("a", "1"), false},
		{table("x-match", "any", "a", "1", "b", "2"), table("b", "2"), true},
		{table("x-a", "1"), nil, true},
		{table("x-match", "any", "x-a", "1"), table("x-a", "1"), false},
		{table("x-match", "all-with-x", "x-a", "1"), nil, false},
		{table("x-match", "any-with-x", "x-a", "1"), table("x-a", "1"), true},
	}

	refusalCases = []struct {
		kind      string
		exchange  message.Table
		key       string
		arguments message.Table
		want      string
	}{
		{kind: "x-no-such-kind", want: "unknown exchange type 'x-no-such-kind'"},
		{kind: Headers, arguments: table("x-match", "bad"),
			want: `Invalid x-match field value <<"bad">>; expected all, any, all-with-x, or any-with-x`},
		{kind: Headers, arguments: table("x-match", int32(1)),
			want: "Invalid x-match field type signedint (value 1); expected longstr"},
		{kind: Headers, arguments: table("x-match", nil),
			want: "Invalid x-match field type void (value undefined); expected longstr"},
		{kind: Headers, arguments: table("x-match", []byte("all")),
			want: `Invalid x-match field type binary (value <<"all">>); expected longstr`},
		{kind: ConsistentHash, key: "1.5", want: `The binding key must be an integer: <<"1.5">>`},
		{kind: ConsistentHash, key: "\x01a", want: "The binding key must be an integer: <<1,97>>"},
		{kind: ConsistentHash, key: "", want: "The binding key must be an integer: <<>>"},
		{kind: ConsistentHash, key: "0", want: "The binding key must be greater than 0"},
		{kind: ConsistentHash, exchange: table("hash-property", "type"), want: "Unsupported property: type"},
		{kind: ConsistentHash, exchange: table("hash-header", "h", "hash-property", "message_id"),
			want: "hash-header and hash-property are mutually exclusive"},
	}
)

func TestTopic(t *testing.T) {
	for _, c := range topicCases {
		got := routerWith(t, Topic, nil, &binding{Key: c.pattern}).Match(nil, c.key, nil)
		if (len(got) == 1) != c.want {
			t.Errorf("%+v: %d matches", c, len(got))
		}
	}
}

func TestHeaders(t *testing.T) {
	for _, c := range headerCases {
		router := routerWith(t, Headers, nil, &binding{Arguments: c.arguments})
		if got := router.Match(nil, "", encode(message.Properties{Headers: c.headers})); (len(got) == 1) != c.want {
			t.Errorf("%+v: %d matches", c, len(got))
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range refusalCases {
		router, err := New[int](c.kind, c.exchange)
		if err == nil {
			err = router.Add(&binding{Key: c.key, Arguments: c.arguments})
			if got := router.Match(nil, "", encode(message.Properties{})); len(got) > 0 {
				t.Errorf("%s: the refused binding was kept", c.want)
			}
		}
		if fmt.Sprint(err) != c.want {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
	if _, err := New[int]("Direct", nil); !errors.Is(err, ErrUnknownKind) {
		t.Errorf("got %v, want ErrUnknownKind", err)
	}
}

func TestRunOfHashesIsOneNode(t *testing.T) {
	router := newTopic[int]()
	if err := router.Add(&binding{Key: "#.#.#.end"}); err != nil || router.root.hash.hash != nil || len(router.Match(nil, "end", nil)) != 1 {
		t.Errorf("got %+v, %v", router.root.hash, err)
	}
}

func naiveTopic(pattern, key []string) bool {
	switch {
	case len(pattern) == 0:
		return len(key) == 0
	case pattern[0] == "#":
		return naiveTopic(pattern[1:], key) || len(key) > 0 && naiveTopic(pattern, key[1:])
	}
	return len(key) > 0 && (pattern[0] == "*" || pattern[0] == key[0]) && naiveTopic(pattern[1:], key[1:])
}

func naiveHeaders(arguments, headers message.Table) bool {
	mode, _ := arguments.Get("x-match")
	met, asked := 0, 0
	for _, field := range arguments.Without("x-match") {
		if strings.HasPrefix(field.Name, "x-") && (mode == "all" || mode == "any") {
			continue
		}
		asked++
		if value, ok := headers.Get(field.Name); ok && (field.Value == nil || field.Value == value) {
			met++
		}
	}
	if mode == "any" || mode == "any-with-x" {
		return met > 0
	}
	return met == asked
}

func TestAgainstNaiveMatchers(t *testing.T) {
	keys := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "#", "*", ""}), 0, 6),
		func(w []string) string { return strings.Join(w, ".") })
	fields := rapid.Custom(func(t *rapid.T) message.Field {
		return message.Field{
			Name:  rapid.SampledFrom([]string{"a", "b", "c", "x-d"}).Draw(t, "name"),
			Value: rapid.SampledFrom([]any{nil, "1", int32(1), true}).Draw(t, "value"),
		}
	})
	modes := rapid.SampledFrom([]string{"all", "any", "all-with-x", "any-with-x"})
	for kind, naive := range map[string]func(*binding, string, message.Table) bool{
		Direct:  func(b *binding, key string, _ message.Table) bool { return b.Key == key },
		Fanout:  func(*binding, string, message.Table) bool { return true },
		Topic:   func(b *binding, key string, _ message.Table) bool { return naiveTopic(words(b.Key), words(key)) },
		Headers: func(b *binding, _ string, h message.Table) bool { return naiveHeaders(b.Arguments, h) },
	} {
		t.Run(kind, rapid.MakeCheck(func(t *rapid.T) {
			router := must(New[int](kind, nil))
			var bound []*binding
			serial := 0
			add := func(t *rapid.T) {
				serial++
				arguments := message.Table(rapid.SliceOfN(fields, 0, 3).Draw(t, "arguments"))
				b := &binding{Key: keys.Draw(t, "pattern"), Destination: serial,
					Arguments: arguments.With("x-match", modes.Draw(t, "mode"))}
				if err := router.Add(b); err != nil {
					t.Fatal(err)
				}
				bound = append(bound, b)
			}
			t.Repeat(map[string]func(*rapid.T){
				"add": add, "add more": add,
				"remove": func(t *rapid.T) {
					if len(bound) == 0 {
						t.Skip()
					}
					i := rapid.IntRange(0, len(bound)-1).Draw(t, "index")
					router.Remove(bound[i])
					router.Remove(bound[i]) // the second does nothing
					bound = slices.Delete(bound, i, i+1)
				},
				"": func(t *rapid.T) {
					key := keys.Draw(t, "key")
					sent := rapid.SliceOfNDistinct(fields, 0, 4, func(f message.Field) string { return f.Name }).Draw(t, "headers")
					want := slices.DeleteFunc(slices.Clone(bound), func(b *binding) bool { return !naive(b, key, sent) })
					got := router.Match(nil, key, encode(message.Properties{Headers: sent}))
					slices.SortFunc(got, func(x, y *binding) int { return x.Destination - y.Destination })
					if !slices.Equal(got, want) {
						t.Fatalf("got %v, want %v", got, want)
					}
				},
			})
			for _, b := range bound {
				router.Remove(b)
			}
			if !holdsNothing(router) {
				t.Fatalf("left behind: %+v", router)
			}
		}))
	}
}

func holdsNothing(router Router[int]) bool {
	switch r := router.(type) {
	case direct[int]:
		return len(r) == 0
	case *topic[int]:
		return r.root.unused()
	case *headers[int]:
		return len(r.always)+len(r.rules)+len(r.index) == 0
	}
	return len(router.Match(nil, "", nil)) == 0
}

// A backtracking matcher would not finish this.
func TestTopicWithManyHashes(t *testing.T) {
	pattern := strings.Repeat("#.a.", 60)
	router := routerWith(t, Topic, nil, &binding{Key: pattern + "b"}, &binding{Key: pattern + "#", Destination: 1})
	got := router.Match(nil, strings.Repeat("a.", 1000)+"c", nil)
	if len(got) != 1 || got[0].Destination != 1 {
		t.Errorf("got %v", got)
	}
}

func BenchmarkMatchAmong10000(b *testing.B) {
	properties := encode(message.Properties{Headers: table("shared", "1", "id", "7")})
	for _, c := range []struct {
		kind, key string
		pattern   func(id string) string
	}{
		{Direct, "7", func(id string) string { return id }},
		{Topic, "orders.eu.7.created", func(id string) string { return "#.*." + id + ".#" }},
		{Headers, "", func(string) string { return "" }},
		{ConsistentHash, "7", func(string) string { return "1" }},
	} {
		b.Run(c.kind, func(b *testing.B) {
			router := routerWith(b, c.kind, nil)
			for i := range 10000 {
				id := strconv.Itoa(i)
				if err := router.Add(&binding{Key: c.pattern(id), Name: id, Arguments: table("shared", "1", "id", id)}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportAllocs()
			var matched []*binding
			for b.Loop() {
				if matched = router.Match(matched[:0], c.key, properties); len(matched) != 1 {
					b.Fatalf("%d matches", len(matched))
				}
			}
		})
	}
}
