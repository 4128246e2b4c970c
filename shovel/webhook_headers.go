package shovel

import (
	"encoding/json"
	"math"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"postern/message"
)

// headersOf describes a message in HTTP headers. A publisher chooses none of
// their names, so cannot forge Authorization or X-Forwarded-For.
func headersOf(m message.Message) http.Header {
	p := propertiesOf(m)
	header := http.Header{"User-Agent": {"Postern"}, "Content-Type": {"application/octet-stream"}}
	for name, value := range map[string]string{"Content-Type": p.ContentType, "Content-Encoding": p.ContentEncoding} {
		if value != "" {
			header.Set(name, escape(value, "")) // These have a syntax of their own, which nobody decodes.
		}
	}
	set := func(name, value string) {
		if value != "" {
			header.Set("Postern-"+name, escape(value, "%"))
		}
	}
	setNumber := func(name string, flag message.Flags, value uint64) {
		if m.Properties().Has(flag) {
			set(name, strconv.FormatUint(value, 10))
		}
	}
	set("Exchange", m.Exchange())
	set("Routing-Key", m.RoutingKey())
	set("Message-Id", p.MessageID)
	set("Correlation-Id", p.CorrelationID)
	set("Reply-To", p.ReplyTo)
	set("Expiration", p.Expiration)
	set("Type", p.Type)
	set("User-Id", p.UserID)
	set("App-Id", p.AppID)
	setNumber("Delivery-Mode", message.HasDeliveryMode, uint64(p.DeliveryMode))
	setNumber("Priority", message.HasPriority, uint64(p.Priority))
	setNumber("Timestamp", message.HasTimestamp, uint64(p.Timestamp))
	if len(p.Headers) > 0 {
		header.Set("Postern-Headers", asciiJSON(jsonValue(p.Headers)))
	}
	return header
}

// escape percent-encodes the bytes in also, and those that HTTP would refuse,
// trim or garble.
func escape(text, also string) string {
	const digits = "0123456789ABCDEF"
	var escaped strings.Builder
	for i := range len(text) {
		c, atEdge := text[i], i == 0 || i == len(text)-1
		if c < ' ' || c > '~' || c == ' ' && atEdge || strings.IndexByte(also, c) >= 0 {
			escaped.Write([]byte{'%', digits[c>>4], digits[c&15]})
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

// jsonValue returns a field value in a form that encoding/json cannot fail on.
func jsonValue(value any) any {
	switch value := value.(type) {
	case message.Table:
		object := make(map[string]any, len(value))
		for _, field := range value {
			if _, repeated := object[field.Name]; !repeated {
				object[field.Name] = jsonValue(field.Value)
			}
		}
		return object
	case []any:
		list := make([]any, len(value))
		for i := range value {
			list[i] = jsonValue(value[i])
		}
		return list
	case message.Decimal:
		return json.Number(strconv.Itoa(int(int32(value.Value))) + "e-" + strconv.Itoa(int(value.Scale)))
	case float32:
		if !isFinite(float64(value)) {
			return nil
		}
	case float64:
		if !isFinite(value) {
			return nil
		}
	}
	return value
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

// asciiJSON uses \u escapes for all that is not printable ASCII.
func asciiJSON(value any) string {
	data, _ := json.Marshal(value)
	var text strings.Builder
	for _, r := range string(data) {
		if r < utf8.RuneSelf-1 {
			text.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			text.WriteString(`\u` + strconv.FormatUint(1<<16|uint64(unit), 16)[1:])
		}
	}
	return text.String()
}
