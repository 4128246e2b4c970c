package shovel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"postern/pool/upstream"
)

type kind uint8

const (
	here    kind = iota // a vhost of this broker
	remote              // another AMQP broker
	webhook             // an HTTP URL
)

// A location is where one end of a shovel is. Its URIs are alternatives.
type location struct {
	kind  kind
	uris  []string // with their passwords
	shown string   // the first, without
	vhost string   // empty for that of a remote URI
}

// The parser's own errors quote the URI, and with it the password.
var errURISyntax = errors.New("must be amqp://, amqp:///VHOST, amqp[s]://USER:PASSWORD@HOST/VHOST or, for a webhook, " +
	"http[s]://HOST/PATH, with any of @ : / ? # % and space in the user, password or vhost, and @ after the host, percent-encoded")

func urisOf(value json.RawMessage) (uris []string, isList bool) {
	var only string
	if json.Unmarshal(value, &only) == nil {
		return []string{only}, false
	}
	if json.Unmarshal(value, &uris) != nil {
		return nil, true
	}
	return uris, true
}

func (l *location) read(value json.RawMessage) error {
	uris, _ := urisOf(value)
	if len(uris) == 0 {
		return errors.New("must be a URI or a list of URIs")
	}
	for i, uri := range uris {
		kind, vhost, err := locate(uri)
		switch {
		case err != nil:
			return err
		case i == 0:
			*l = location{kind: kind, uris: uris, shown: redact(uri), vhost: vhost}
		case kind != l.kind || vhost != l.vhost:
			return errors.New("must list ways to one place: nodes of a cluster, or webhooks, or a single vhost here")
		}
	}
	return nil
}

func locate(uri string) (_ kind, vhost string, _ error) {
	u, ok := upstream.ParseURL(uri)
	if !ok {
		return 0, "", errURISyntax
	}
	switch hasHost := u.Hostname() != ""; {
	case hasHost && (u.Scheme == "http" || u.Scheme == "https"):
		return webhook, "", nil
	case hasHost && (u.Scheme == "amqp" || u.Scheme == "amqps"):
		return remote, "", nil
	case u.Host == "" && u.Scheme == "amqp":
		return here, cmp.Or(strings.TrimPrefix(u.Path, "/"), "/"), nil
	}
	return 0, "", errURISyntax
}

// check does what read leaves out because it depends on more than the text.
func (l *location) check(hasVHost func(name string) bool) error {
	switch {
	case l.kind == here && !hasVHost(l.vhost):
		return fmt.Errorf("names the vhost %q, which does not exist; add it first", l.vhost)
	case l.kind == remote:
		dialer, err := upstream.NewDialer(l.uris, nil)
		if err != nil {
			return fmt.Errorf("is wrong: %w", err)
		}
		dialer.Close()
	}
	return nil
}

const redacted = "xxxxx"

// redact hides a URI's password and, as a token may be in either, a query that
// the dialer has not vetted and a webhook's user without a password.
func redact(uri string) string {
	kind, _, err := locate(uri)
	if err != nil {
		return redacted
	}
	u, _ := url.Parse(uri)
	if kind != remote && u.RawQuery != "" {
		u.RawQuery = redacted
	}
	if password, _ := u.User.Password(); kind == webhook && u.User != nil && password == "" {
		u.User = url.User(redacted)
	}
	if *u == (url.URL{Scheme: u.Scheme}) {
		return uri // which String would print without its slashes
	}
	return u.Redacted()
}

// redactValue returns a shovel's parameter value with its URIs redacted.
func redactValue(value json.RawMessage) json.RawMessage {
	values, _ := object(value)
	for _, key := range [...]string{"src-uri", "dest-uri"} {
		uris, isList := urisOf(values[key])
		for i := range uris {
			uris[i] = redact(uris[i])
		}
		if isList {
			values[key], _ = json.Marshal(uris)
		} else {
			values[key], _ = json.Marshal(uris[0])
		}
	}
	value, _ = json.Marshal(values)
	return value
}
