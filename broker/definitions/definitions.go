// Package definitions reads and writes the definitions files of RabbitMQ 3 and 4,
// of a whole broker or of one vhost. It checks their form only: whether the
// entries make sense, and applying them, is the broker's business.
package definitions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"postern/broker"
	"postern/broker/auth"
)

const maxFileSize = 256 << 20

// ReadFile reads a definitions file.
func ReadFile(path string) (*broker.Definitions, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the definitions: %w", err)
	}
	defer file.Close()
	return Read(path, file)
}

// Read reads definitions. Its errors, and the broker's, begin with the source.
func Read(source string, from io.Reader) (*broker.Definitions, error) {
	return ReadInto(broker.AllVHosts, source, from)
}

// ReadInto is like Read, but puts every entry in one vhost, whichever it names,
// and leaves out users, permissions and all else that is not inside a vhost.
func ReadInto(vhost, source string, from io.Reader) (*broker.Definitions, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: larger than %d MiB; split it, and load each part in a start of its own", source, maxFileSize>>20)
	}
	if offset, err := checkSyntax(data); err != nil {
		before := data[:offset]
		column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
		return nil, fmt.Errorf("%s:%d:%d: %w", source, bytes.Count(before, []byte("\n"))+1, column, err)
	}
	r := reader{into: vhost, Definitions: &broker.Definitions{Source: source, GlobalParameters: map[string]json.RawMessage{}}}
	if err := r.readFile(spellIntegers(data)); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return r.Definitions, nil
}

// checkSyntax returns the first fault, and where it is.
func checkSyntax(data []byte) (offset int, err error) {
	for offset < len(data) {
		r, size := utf8.DecodeRune(data[offset:])
		if r == utf8.RuneError && size == 1 {
			return offset, errors.New("this is not UTF-8; save the file as UTF-8")
		}
		offset += size
	}
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return max(int(fault.Offset)-1, 0), fmt.Errorf("%w; the file must be plain JSON, with no comments or trailing commas", fault)
	}
	return 0, nil
}

type reader struct {
	*broker.Definitions
	into      string // the vhost of every entry, unless it is empty
	onlyVHost string // of entries that name none; empty in a whole broker's file
	algorithm string // of password hashes that name none
}

type entries []json.RawMessage

// A file has fields of a vhost at the top if it is that vhost's export.
type file struct {
	vhostFields
	OriginalVHost   string `json:"original_vhost_name"`
	RabbitVersion   string `json:"rabbit_version"`
	RabbitMQVersion string `json:"rabbitmq_version"`

	Users            entries `json:"users"`
	VHosts           entries `json:"vhosts"`
	Permissions      entries `json:"permissions"`
	TopicPermissions entries `json:"topic_permissions"`
	Parameters       entries `json:"parameters"`
	GlobalParameters entries `json:"global_parameters"`
	Policies         entries `json:"policies"`
	Exchanges        entries `json:"exchanges"`
	Queues           entries `json:"queues"`
	Bindings         entries `json:"bindings"`
}

// hashedWithMD5 matches the versions before 3.6, which knew no other way.
var hashedWithMD5 = regexp.MustCompile(`^3\.[0-5]\.`)

func (r *reader) readFile(data []byte) error {
	f, err := decode[file](data)
	if err != nil {
		return err
	}
	if hashedWithMD5.MatchString(f.RabbitVersion) {
		r.algorithm = auth.MD5
	}
	if f.VHosts == nil {
		r.onlyVHost = cmp.Or(f.OriginalVHost, "/")
	}
	if r.into != "" {
		f.Users, f.VHosts, f.Permissions, f.TopicPermissions, f.GlobalParameters = nil, nil, nil, nil, nil
	} else if f.OriginalVHost != "" {
		r.VHosts = append(r.VHosts, f.spec(f.OriginalVHost))
	}
	found := f.OriginalVHost != ""
	for _, section := range []struct {
		name    string
		entries entries
		read    func(entry []byte) error
	}{
		{"users", f.Users, r.readUser},
		{"vhosts", f.VHosts, r.readVHost},
		{"permissions", f.Permissions, r.readPermission},
		{"topic_permissions", f.TopicPermissions, r.readTopicPermission},
		{"parameters", f.Parameters, r.readParameter},
		{"global_parameters", f.GlobalParameters, r.readGlobalParameter},
		{"policies", f.Policies, r.readPolicy},
		{"exchanges", f.Exchanges, r.readExchange},
		{"queues", f.Queues, r.readQueue},
		{"bindings", f.Bindings, r.readBinding},
	} {
		found = found || section.entries != nil
		for i, entry := range section.entries {
			if err := section.read(entry); err != nil {
				return fmt.Errorf("%s[%d]%s: %w", section.name, i, nameOf(entry), err)
			}
		}
	}
	if !found {
		return errors.New(`there is no list such as "queues" or "users"; make the file with rabbitmqctl export_definitions`)
	}
	return nil
}

// nameOf returns " (name)" for an entry that has one.
func nameOf(entry []byte) string {
	var names struct{ Name, User, Source string }
	_ = json.Unmarshal(entry, &names) // A malformed entry goes by its index alone.
	if name := cmp.Or(names.Name, names.User, names.Source); name != "" {
		return fmt.Sprintf(" (%.255q)", name)
	}
	return ""
}

// place fills in the vhost of an entry that may leave it out.
func (r *reader) place(vhost *string) error {
	if *vhost = cmp.Or(r.into, *vhost, r.onlyVHost); *vhost == "" {
		return errors.New(`"vhost" is missing; in a file with "vhosts", each entry must name its own`)
	}
	return nil
}
