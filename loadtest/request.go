package loadtest

import (
	"bytes"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
)

const keyHeader = "Idempotency-Key"

func (w HTTP) content() []byte {
	if w.Batch == 0 && w.Keys == "" && w.Form != "urlencoded" {
		return w.body()
	}
	// It holds no line end, and is the same in every run.
	line := bytes.Repeat([]byte("x"), w.Size)
	if w.Batch == 0 {
		return line
	}
	return bytes.Repeat(append(line, '\n'), w.Batch)
}

// wrap puts the content in the workload's form.
func (w HTTP) wrap(content []byte) (wrapped []byte, contentType string, _ error) {
	switch w.Form {
	case "urlencoded":
		text := strings.ReplaceAll(string(content), "xxxxxxxx", `"a b":1,`) // as much to escape as JSON has
		return []byte(url.Values{"body": {text}}.Encode()), "application/x-www-form-urlencoded", nil
	case "multipart":
		var buffer bytes.Buffer
		form := multipart.NewWriter(&buffer)
		err := errors.Join(form.WriteField("body", string(content)), form.Close())
		return buffer.Bytes(), form.FormDataContentType(), err
	default:
		return content, "application/octet-stream", nil
	}
}

// encodeEach returns a request for each login.
func (w HTTP) encodeEach(target url.URL) (requests [][]byte, _ error) {
	password, _ := target.User.Password()
	for i := range max(w.Logins, 1) {
		if w.Logins > 0 {
			target.User = url.UserPassword(Login(i), password)
		}
		request, err := w.encode(&target)
		if err != nil {
			return nil, err
		}
		requests = append(requests, request)
	}
	return requests, nil
}

func (w HTTP) encode(target *url.URL) ([]byte, error) {
	content, contentType, err := w.wrap(w.content())
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequest(http.MethodPost, target.String(), bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	query := request.URL.Query()
	if !w.Persistent {
		query.Set("delivery_mode", "1")
	}
	if w.Batch > 0 {
		query.Set("batch", "lines")
	}
	for _, header := range w.headers() {
		query.Set("headers."+header.Name, fmt.Sprint(header.Value))
	}
	request.URL.RawQuery = query.Encode()
	if w.Keys != "" {
		request.Header.Set(keyHeader, w.Keys+strings.Repeat("0", keyDigits))
	}
	password, _ := target.User.Password()
	request.SetBasicAuth(target.User.Username(), password)
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("User-Agent", "postern-bench")
	request.Close = w.Reconnect
	var encoded bytes.Buffer
	err = request.Write(&encoded)
	return encoded.Bytes(), err
}
