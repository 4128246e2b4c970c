package api

import (
	"mime"
	"net/http"
	"strings"

	"postern/gateway"
)

// writeReply waits for the reply to a confirmed request, and answers with it.
func (s *Server) writeReply(w http.ResponseWriter, r *http.Request, receipt *gateway.Receipt) int {
	defer receipt.Call.Close()
	header := w.Header()
	header.Set("Postern-Message-Id", headerSafe(receipt.MessageID))
	s.allowAnswer(w, receipt.Call.Timeout)
	reply, problem := receipt.Call.Wait(r.Context())
	s.allowAnswer(w, 0)
	if problem != nil {
		return writeProblem(w, problem)
	}
	// Whoever can consume the request chooses these bytes and their type.
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	header.Set("Content-Disposition", "attachment")
	// AMQP clients also put character sets here, on which an HTTP client would choke.
	switch coding := strings.ToLower(reply.ContentEncoding); coding {
	case "gzip", "deflate", "br", "zstd":
		header.Set("Content-Encoding", coding)
	}
	contentType := reply.ContentType
	if mediaType, _, err := mime.ParseMediaType(contentType); err != nil || !strings.Contains(mediaType, "/") || headerSafe(contentType) != contentType {
		contentType = "application/octet-stream"
	}
	respond(w, http.StatusOK, contentType, reply.Body)
	return http.StatusOK
}
