package message

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

func encoded(t rapid.TB, table Table) RawTable {
	raw, err := table.Append(nil)
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func TestEditingARawTableIsLikeEditingItDecoded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table, name := tables(1).Draw(t, "table"), names.Draw(t, "name")
		if len(table) > 0 && rapid.Bool().Draw(t, "replaces") {
			name = rapid.SampledFrom(table).Draw(t, "field").Name
		}
		raw := encoded(t, table)
		if got, want := raw.Without(name), encoded(t, table.Without(name)); !bytes.Equal(got, want) {
			t.Fatalf("without it: got %q, want %q", got, want)
		}
		got, err := raw.AppendWith(nil, Field{name, "new"})
		if want := encoded(t, table.With(name, "new")); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("with it: got %q, %v; want %q", got, err, want)
		}
	})
}

func TestEditingRawPropertiesIsLikeEditingThemDecoded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := Properties{Present: Flags(rapid.Uint16().Draw(t, "present")) &^ 3, ContentType: "a", Priority: 9, AppID: "z"}
		raw, _ := p.Append(nil)
		var edited Summary
		if err := raw.Summarize(&edited); err != nil {
			t.Fatal(err)
		}
		const editable = HasHeaders | HasReplyTo | HasExpiration
		p.Present = p.Present&^editable | Flags(rapid.Uint16().Draw(t, "edited"))&editable
		if p.Present&HasHeaders != 0 {
			p.Headers = tables(1).Draw(t, "headers")
		}
		if p.Present&HasReplyTo != 0 {
			p.ReplyTo = names.Draw(t, "reply to")
		}
		if p.Present&HasExpiration != 0 {
			p.Expiration = names.Draw(t, "expiration")
		}
		edited.Present, edited.Headers, edited.ReplyTo, edited.Expiration = p.Present, encoded(t, p.Headers), p.ReplyTo, p.Expiration
		want, _ := p.Append([]byte("before"))
		if got := raw.AppendEdited([]byte("before"), &edited); !bytes.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
