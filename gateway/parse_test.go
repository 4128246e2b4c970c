package gateway

import (
	"bytes"
	"encoding/json"
	"mime/multipart"
	"net/url"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"postern/message"
)

func TestAnyBodySurvivesEveryFormat(t *testing.T) {
	f := newFixture(t, Options{})
	session := f.session("ann")
	pieces := rapid.SampledFrom([]string{"a", "&", "=", "%", "+", " ", ";", "\r\n", "--", "\x00", "\xff", "{}", strings.Repeat("y", 4000)})
	rapid.Check(t, func(t *rapid.T) {
		body := strings.Join(rapid.SliceOf(pieces).Draw(t, "body"), "")
		header := strings.Join(rapid.SliceOfN(pieces, 1, 5).Draw(t, "header"), "")
		var parts bytes.Buffer
		writer := multipart.NewWriter(&parts)
		_ = writer.WriteField("headers[h]", header)
		_ = writer.WriteField("body", body)
		_ = writer.WriteField("app_id", "last")
		_ = writer.Close()
		fields := url.Values{"headers[h]": {header}, "app_id": {"last"}}.Encode()
		for _, r := range [][3]string{
			{fields + "&raw=1", formType, body},
			{"", formType, fields + "&body=" + url.QueryEscape(body)},
			{"", writer.FormDataContentType(), parts.String()},
		} {
			if problem := post(session, r[0], r[1], r[2]); problem != nil {
				t.Fatal(r[1], problem)
			}
			properties, _ := f.last.Properties().Decode()
			if got, _ := properties.Headers.Get("h"); string(f.last.Body()) != body || got != header || properties.AppID != "last" {
				t.Fatalf("%s gave %q with %+v", r[1], f.last.Body(), properties)
			}
		}
	})
}

// FuzzForm compares formFields with the WHATWG algorithm, written the slow way.
func FuzzForm(f *testing.F) {
	f.Add("a=b&&c&=d&e=%41%4%zz%+;=%")
	escape := regexp.MustCompile(`%[[:xdigit:]]{2}`)
	decode := func(text string) string {
		return escape.ReplaceAllStringFunc(strings.ReplaceAll(text, "+", " "), func(code string) string {
			decoded, _ := url.PathUnescape(code)
			return decoded
		})
	}
	f.Fuzz(func(t *testing.T, form string) {
		var got, want []string
		for name, value := range formFields([]byte(form)) {
			got = append(got, string(name), string(value))
		}
		for field := range strings.SplitSeq(form, "&") {
			if name, value, _ := strings.Cut(field, "="); field != "" {
				want = append(want, decode(name), decode(value))
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

// FuzzHeaders checks that what is accepted means what encoding/json takes it to mean.
func FuzzHeaders(f *testing.F) {
	f.Add(`{"a":[1,-2.5e3,null,true,{"b":"\u00e9"}],"":{}}`)
	f.Add(`{"a":1,"a":2}`)
	f.Fuzz(func(t *testing.T, text string) {
		table, err := parseHeaders(text)
		if err != nil || len(table) == 0 {
			return
		}
		var want any
		if err := json.Unmarshal([]byte(text), &want); err != nil || !reflect.DeepEqual(plain(table), want) {
			t.Fatalf("got %v, want %v, %v", table, want, err)
		}
	})
}

func plain(value any) any {
	switch value := value.(type) {
	case int32:
		return float64(value)
	case int64:
		return float64(value)
	case []any:
		array := []any{}
		for _, element := range value {
			array = append(array, plain(element))
		}
		return array
	case message.Table:
		object := map[string]any{}
		for _, field := range value {
			object[field.Name] = plain(field.Value)
		}
		return object
	}
	return value
}

// FuzzRequest checks that any request gives a well-formed message or a short refusal.
func FuzzRequest(f *testing.F) {
	f.Add("priority=1&timestamp=2030-01-02T03:04:05+01:00&expire=1.5s", formType, `body=a&headers={"a":[1]}&headers[b]=c`)
	f.Add("routing-key=k&declare=1", "multipart/form-data; boundary=b",
		"--b\r\nContent-Disposition: form-data; name=\"body\"\r\nContent-Type: a/b\r\n\r\nhi\r\n--b--\r\n")
	fixture := newFixture(f, Options{MaxBody: 500, MaxProperties: 500})
	session := fixture.session("ann")
	f.Fuzz(func(t *testing.T, query, contentType, content string) {
		if problem := post(session, query, contentType, content); problem != nil {
			if problem.Kind.Outcome() != Refused || len(problem.Detail) > 1024 {
				t.Fatalf("problem %v", problem)
			}
			return
		}
		m := fixture.last
		if _, err := m.Properties().Decode(); err != nil || len(m.Body()) > 500 || len(m.Properties()) > 500 {
			t.Fatalf("message %q, error %v", m.Wire(), err)
		}
	})
}

func TestMessageIDsAreVersion7UUIDs(t *testing.T) {
	shape := regexp.MustCompile(`^017f22e2-79b0-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	seen := map[string]bool{}
	for range 1000 {
		id := string(appendMessageID(nil, time.UnixMilli(0x017F22E279B0)))
		if !shape.MatchString(id) || seen[id] {
			t.Fatalf("the id %s is malformed or repeated", id)
		}
		seen[id] = true
	}
}
