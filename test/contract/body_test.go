package contract

import (
	"strings"
	"testing"

	"postern"
	"postern/gateway"
)

const binary = "\x00\xff\r\n--\r\n a=b&c+%41\n"

func TestWhichBytesAreTheMessage(t *testing.T) {
	f := start(t)
	const object = `{"a":"x&body=y"}`
	multipart := parts(`name="body"`, "hi").content
	for name, c := range map[string]struct {
		request                            request
		body, contentType, contentEncoding string
	}{
		"no type":                 {request{content: binary}, binary, "", ""},
		"another type":            {request{contentType: "Text/Plain; charset=x", content: "body=a"}, "body=a", "Text/Plain; charset=x", ""},
		"an encoding":             {request{contentType: "a/b", headers: []string{"Content-Encoding: gzip"}, content: binary}, binary, "a/b", "gzip"},
		"options beat headers":    {request{query: "content_type=c/d&content_encoding=br", contentType: "a/b", headers: []string{"Content-Encoding: gzip"}, content: "x"}, "x", "c/d", "br"},
		"text that opens with --": {request{content: "--x\r\n\r\nSELECT 1"}, "--x\r\n\r\nSELECT 1", "", ""},
		"a JSON object as a form": {form(object), object, "application/json", ""},
		"a JSON array as a form":  {form(" \n[\"=\"]\n"), " \n[\"=\"]\n", "application/json", ""},
		"JSON after a BOM":        {form("\ufeff" + object), "\ufeff" + object, "application/json", ""},
		"no = in a form":          {form("a+b%20c&d"), "a+b%20c&d", "", ""},
		"a JSON scalar":           {form("12"), "12", "", ""},
		"a body field":            {form("body=+a%00%FF%26b=c%0A+"), " a\x00\xff&b=c\n ", "", ""},
		"; and stray %":           {form("body=a;b=100%+%zz%4"), "a;b=100% %zz%4", "", ""},
		"an empty body field":     {form("body="), "", "", ""},
		"empty fields":            {form("&body=a&&"), "a", "", ""},
		"a form with a charset":   {request{contentType: "Application/X-WWW-Form-Urlencoded ; charset=UTF-8", content: "body=a"}, "a", "", ""},
		"a body part":             {parts(`name="body"`, binary), binary, "", ""},
		"an empty body part":      {parts(`name="body"`, ""), "", "", ""},
		"a file part":             {parts("name=\"body\"; filename=\"a.png\"\r\nContent-Type: image/png", binary), binary, "image/png", ""},
		"a field beats the file":  {parts("name=body; filename=a\r\nContent-Type: image/png", "x", "name=content_type", "a/b"), "x", "a/b", ""},
		"a part is not decoded":   {parts("name=body\r\nContent-Transfer-Encoding: quoted-printable", "=41"), "=41", "", ""},
		"a raw form":              {request{query: "raw=true", contentType: formType, content: "body=a&b"}, "body=a&b", formType, ""},
		"raw multipart":           {request{query: "raw=1", contentType: partsType, content: multipart}, multipart, partsType, ""},
		"raw and empty":           {request{query: "raw=TRUE"}, "", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if got := f.publish(t, c.request); string(got.Body) != c.body || got.ContentType != c.contentType || got.ContentEncoding != c.contentEncoding {
				t.Errorf("got %q as %q, %q", got.Body, got.ContentType, got.ContentEncoding)
			}
		})
	}
}

func TestWhatIsAmbiguousIsRefused(t *testing.T) {
	f := start(t)
	multipart := parts(`name="body"`, "hi").content
	for name, c := range map[string]struct {
		request request
		mention string
	}{
		"no body field":           {form("priority=1"), "no body field"},
		"text with an =":          {form("x=1&y=2"), "raw=true"},
		"broken JSON with an =":   {form(`{"a":"b=c",}`), "nor valid JSON (invalid character '}'"},
		"no body part":            {parts("name=priority", "1"), "no body field"},
		"an unescaped &":          {form("body=a&b"), "%26"},
		"a misspelt field":        {form("priorty=1&body=a"), `"priorty"`},
		"a misspelt parameter":    {request{query: "priorty=1", content: "x"}, `query parameter "priorty"`},
		"a misspelt part":         {parts("name=body", "a", "name=priorty", "1"), `"priorty"`},
		"two bodies":              {form("body=&body=b"), "body is given more than once"},
		"a repeated field":        {form("body=a&app_id=1&app-id=1"), "app_id is given more than once"},
		"both expiry names":       {form("body=a&expire=1&expiration=1"), "more than once"},
		"field and parameter":     {request{query: "type=a", contentType: formType, content: "body=a&type=a"}, "more than once"},
		"body in the query":       {request{query: "body=a"}, "body cannot be a query parameter"},
		"raw in the form":         {form("body=a&raw=true"), "?raw=true"},
		"a nested body":           {form("body[a]=1&body[b]=2"), "json_encode"},
		"PHP's nested array":      {parts("name=headers", "v1", "name=headers", "v2", "name=body", "a"), "PHP curl drops the keys"},
		"Python's nested dict":    {form("headers=k1&headers=k2&body=a"), "json.dumps"},
		"multipart as JSON":       {request{contentType: "application/json", content: multipart}, "is a multipart form"},
		"multipart as a form":     {form(multipart), "is a multipart form"},
		"multipart with no type":  {request{content: multipart}, "is a multipart form"},
		"no boundary":             {request{contentType: "multipart/form-data", content: multipart}, "no boundary"},
		"multipart cut short":     {request{contentType: partsType, content: strings.TrimSuffix(multipart, "--\r\n") + "\r\n"}, "closing boundary"},
		"a broken part":           {request{contentType: partsType, content: "--X\r\nno header\r\n\r\na\r\n--X--"}, "does not parse"},
		"a compressed form":       {request{contentType: formType, headers: []string{"Content-Encoding: gzip"}, content: binary}, "Content-Encoding"},
		"no content":              {request{}, "no content"},
		"no content in a form":    {form(""), "no content"},
		"milliseconds":            {form("body=a&timestamp=1700000000000"), "milliseconds"},
		"two keys":                {form("body=a&routing_key=q"), "both the path and routing_key"},
		"declare on an exchange":  {request{path: "/-/amq.topic/q", query: "declare=true", content: "x"}, "default exchange"},
		"declare with no key":     {request{path: "/-/-", query: "declare=true", content: "x"}, "needs a routing key"},
		"declare with a line end": {request{path: "/-/-/q%0A", query: "declare=true", content: "x"}, "line break"},
	} {
		t.Run(name, func(t *testing.T) { f.refuse(t, c.request, 400, c.mention) })
	}
}

func TestTheLimitIsOnTheMessageAndNotItsEncoding(t *testing.T) {
	f := startWith(t, postern.Config{Gateway: gateway.Options{MaxBody: 1000}})
	for _, encode := range []func(size int) request{
		func(size int) request { return request{content: strings.Repeat("x", size)} },
		func(size int) request { return form("body=" + strings.Repeat("%FF", size)) },
		func(size int) request { return parts("name=body", strings.Repeat("x", size)) },
		func(size int) request { return chunked(strings.Repeat("x", size)) },
	} {
		if got := f.publish(t, encode(1000)); len(got.Body) != 1000 {
			t.Errorf("got %d bytes", len(got.Body))
		}
		f.refuse(t, encode(1001), 413, "1000 bytes")
	}
}

func TestTheLargestBodyIs16MiB(t *testing.T) {
	f := start(t)
	body := strings.Repeat("0123456789abcdef", 1<<20)
	if got := f.publish(t, request{content: body}); string(got.Body) != body {
		t.Errorf("got %d other bytes", len(got.Body))
	}
	f.refuse(t, request{framing: "Content-Length: 16777217"}, 413, "too-large")
}
