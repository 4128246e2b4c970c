package message

import (
	"encoding/binary"
	"slices"
)

// These make changed copies of what is in wire form, and decode none of the rest.

// Without returns a copy of the table that lacks these names. It must be valid.
func (t RawTable) Without(names ...string) RawTable {
	return t.appendUnless(make(RawTable, 0, len(t)), func(name string) bool { return slices.Contains(names, name) })
}

// AppendWith appends the table, which must be valid, and then these fields, which
// replace any of their names. It fails as [Table.Append] does.
func (t RawTable) AppendWith(dst []byte, fields ...Field) (RawTable, error) {
	return Table(fields).Append(t.appendUnless(dst, func(name string) bool {
		_, replaced := Table(fields).Get(name)
		return replaced
	}))
}

func (t RawTable) appendUnless(dst []byte, dropped func(name string) bool) []byte {
	for r := (reader{data: t}); r.more(); {
		from := r.at
		name := share(r.short())
		if r.tagged(); !dropped(name) {
			dst = append(dst, t[from:r.at]...)
		}
	}
	return dst
}

// AppendEdited appends the properties with the Headers, ReplyTo and Expiration of
// their edited summary, whose Present says which of the three there are. The
// properties must be valid, and the strings at most MaxName bytes long.
func (p RawProperties) AppendEdited(dst []byte, edited *Summary) RawProperties {
	const editable = HasHeaders | HasReplyTo | HasExpiration
	r := reader{data: p}
	had := Flags(r.uint(2))
	has := had&^editable | edited.Present&editable
	dst = binary.BigEndian.AppendUint16(dst, uint16(has))
	for flags := had | has; flags != 0; flags &^= flags.first() {
		flag, from := flags.first(), r.at
		if had&flag != 0 {
			r.property(flag)
		}
		switch flag & has {
		case 0:
		case HasHeaders:
			dst = appendLong(dst, edited.Headers)
		case HasReplyTo:
			dst = appendShort(dst, edited.ReplyTo)
		case HasExpiration:
			dst = appendShort(dst, edited.Expiration)
		default:
			dst = append(dst, p[from:r.at]...)
		}
	}
	return dst
}
