package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
)

func respondJSON(w http.ResponseWriter, status int, contentType string, document any) {
	respond(w, status, contentType, encodeJSON(document))
}

func encodeJSON(document any) []byte {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // a detail may tell a person about & and %26
	if err := encoder.Encode(document); err != nil {
		panic(err) // our documents hold only strings and finite numbers
	}
	return body.Bytes()
}

func respond(w http.ResponseWriter, status int, contentType string, body []byte) {
	setContentHeaders(w.Header(), contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // a caller that has gone cannot be told
}

func setContentHeaders(header http.Header, contentType string) {
	header.Set("Content-Type", contentType)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
}

// headerSafe percent-encodes each byte that is not printable ASCII.
func headerSafe(text string) string {
	for i := range len(text) {
		if isPrintable(text[i]) {
			continue
		}
		safe := []byte(text[:i])
		for _, c := range []byte(text[i:]) {
			if isPrintable(c) {
				safe = append(safe, c)
			} else {
				safe = fmt.Appendf(safe, "%%%02X", c)
			}
		}
		return string(safe)
	}
	return text
}

func isPrintable(c byte) bool { return c-' ' <= '~'-' ' }
