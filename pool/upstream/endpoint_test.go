package upstream

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestURLs(t *testing.T) {
	e := must(parseEndpoint("amqps://a%40b:p%2Fw@[::1]/v%2F1?heartbeat=30&connection_timeout=500&verify=verify_peer"))
	if u := e.uri; e.address != "[::1]:5671" || u.Username != "a@b" || u.Password != "p/w" || u.Vhost != "v/1" ||
		!e.hasLogin || e.heartbeat != 30*time.Second || e.greetingTimeout != 500*time.Millisecond {
		t.Errorf("got %+v", e)
	}
	if e := must(parseEndpoint("amqp://rabbit")); e.address != "rabbit:5672" || e.hasLogin {
		t.Errorf("got %+v", e)
	}
}

func TestABadURLIsExplainedWithoutItsPassword(t *testing.T) {
	for url, mention := range map[string]string{
		"rabbit:5672":                                  "amqp://HOST",
		"http://ann:1234@rabbit":                       "amqp://HOST",
		"amqp://ann:1234@":                             "amqp://HOST",
		"amqp://ann:1234/5@rabbit":                     "percent-encoded",
		"amqp://ann:1234?5@rabbit":                     "percent-encoded",
		"amqp://ann:1234#5@rabbit":                     "percent-encoded",
		"amqp://ann:1234%@rabbit":                      "percent-encoded",
		"amqp://ann:1234@rabbit:70000":                 "PORT",
		"amqp://ann:1234@rabbit?heartbeat=often":       "digits",
		"amqp://ann:1234@rabbit?hartbeat=1":            `"hartbeat"`,
		"amqp://ann:1234@rabbit?cacertfile=ca.pem":     "amqps://",
		"amqps://ann:1234@rabbit?cacertfile=ca.pem":    "ca.pem",
		"amqps://ann:1234@rabbit?certfile=c.pem":       "keyfile",
		"amqps://ann:1234@rabbit?verify=verify_none":   "always verified",
		"amqps://ann:1234@rabbit?auth_mechanism=other": "plain or external",
	} {
		_, err := NewDialer([]string{"amqp://good", url}, nil)
		if err == nil || strings.Contains(err.Error(), "1234") || !strings.Contains(err.Error(), "URL 2") || !strings.Contains(err.Error(), mention) {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func FuzzAPasswordIsReadWholeOrNotShown(f *testing.F) {
	for _, seed := range []string{"", "@", "/", "?", "#", "%", "%41", " ", ":", "@[", "\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, middle string) {
		e, err := parseEndpoint("amqp://ann:12" + middle + "34@rabbit")
		if err != nil && !errors.Is(err, errSyntax) || err == nil && e.address != "rabbit:5672" {
			t.Errorf("the address is %q, the error %v", e.address, err)
		}
	})
}
