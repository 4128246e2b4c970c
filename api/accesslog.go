package api

import (
	"cmp"
	"net/http"

	"go.uber.org/zap"

	"postern/gateway"
)

// maxLoggedText keeps a caller from filling the disk a request line at a time.
const maxLoggedText = 1 << 10

// logAccess writes a line for each request. It leaves out the query, which may
// hold the message, and a user name that was refused, which may be a password.
func logAccess(logger *zap.Logger, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		started, response := uptime(), &loggedResponse{ResponseWriter: w, status: http.StatusOK}
		next.ServeHTTP(response, r)
		client := "unix"
		if address := peerOf(r).Address; address.IsValid() {
			client = address.String()
		}
		logger.Info("request",
			zap.String("client", client),
			loggedText("user", response.user),
			loggedText("method", r.Method),
			loggedText("path", cmp.Or(r.URL.RawPath, r.URL.EscapedPath())),
			zap.String("protocol", r.Proto),
			zap.Int64("length", r.ContentLength),
			zap.Int("status", response.status),
			zap.Duration("took", uptime()-started),
			loggedText("message_id", w.Header().Get("Postern-Message-Id")))
	})
}

func loggedText(key, text string) zap.Field {
	if text == "" {
		return zap.Skip()
	}
	return zap.String(key, headerSafe(text[:min(len(text), maxLoggedText)]))
}

type loggedResponse struct {
	http.ResponseWriter
	status int
	user   string
}

func (r *loggedResponse) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

// Unwrap is for [http.ResponseController].
func (r *loggedResponse) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// noteLogin tells the access log, if there is one, whose request this is.
func noteLogin(w http.ResponseWriter, session *gateway.Session) {
	if response, logged := w.(*loggedResponse); logged {
		response.user = session.User()
	}
}
