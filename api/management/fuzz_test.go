package management

import (
	"encoding/json"
	"net/url"
	"testing"

	"postern/message"
)

func FuzzPropertiesComeBackAsJSON(f *testing.F) {
	f.Add([]byte(`{"headers":{"a":[1,2.5,{"b":null}],"":"\ud800"},"priority":"3","timestamp":1e9,"type":"t"}`), []byte("é"), uint8(1))
	f.Add([]byte(`[]`), []byte{0x80, 0x80, 0x80, 0x80, 0x80}, uint8(4))
	f.Fuzz(func(t *testing.T, given, body []byte, truncate uint8) {
		var p properties
		if unmarshal(given, &p) != nil {
			return
		}
		raw, err := p.Append(nil)
		if err != nil {
			return
		}
		var shown struct {
			Properties properties
			Payload    string
			Encoding   string `json:"payload_encoding"`
		}
		written := describeMessage(message.New(message.Parts{Properties: raw, Body: body}), int(truncate), true).appendTo(nil)
		if err := json.Unmarshal(written, &shown); err != nil || shown.Properties.Present != p.Present {
			t.Fatalf("%s: %v", written, err)
		}
		payload, err := decodePayload(shown.Payload, shown.Encoding)
		if err != nil || len(payload) > int(truncate) || string(payload) != string(body[:len(payload)]) ||
			len(body) <= int(truncate) && len(payload) < len(body) {
			t.Fatalf("%q cut to %d is %s", body, truncate, written)
		}
	})
}

func FuzzAnyQueryListsJSON(f *testing.F) {
	f.Add("page=1&page_size=1&name=(?!b)a&use_regex=true&sort=in.n,name&columns=in,in.n,list.x")
	f.Add("sort=...&columns=.,,in..&sort_reverse=true")
	f.Fuzz(func(t *testing.T, text string) {
		query, _ := url.ParseQuery(text)
		answer, err := listAll(&request{query: query}, []string{"a", "b\xff", ""}, func(name string) object {
			return object{{"name", name}, {"in", map[string]any{"n": 1.5}}, {"list", []object{{{"x", nil}}}}}
		})
		if err == nil && !json.Valid(appendJSON(nil, answer)) {
			t.Fatalf("%s", appendJSON(nil, answer))
		}
	})
}
