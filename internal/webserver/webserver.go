// Package webserver has what Postern's HTTP servers share: their limits, and the
// rule for who is a local client. It has no routes and checks no login.
package webserver

import (
	"cmp"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"

	"postern/internal/listen"
)

// DefaultStallTimeout is how long a caller may make no progress, unless set.
const DefaultStallTimeout = 10 * time.Second

const (
	// IdleTimeout outlasts that of the usual proxies, so that they close first
	// and never send a POST into a closing connection.
	IdleTimeout    = 2 * time.Minute
	maxHeaderBytes = 128 << 10
)

// New returns a server on which a caller may stall, and a handler work, for no
// longer than this. The logger may be nil.
func New(handler http.Handler, stall, work time.Duration, logger *zap.Logger) *http.Server {
	return &http.Server{
		Handler:  handler,
		ErrorLog: zap.NewStdLog(cmp.Or(logger, zap.NewNop())),
		// One deadline covers the headers and a small body. A longer upload moves it on.
		ReadTimeout:    stall,
		WriteTimeout:   2*stall + work,
		IdleTimeout:    IdleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ConnState: func(connection net.Conn, state http.ConnState) {
			if state == http.StateIdle {
				listen.Answered(connection)
			}
		},
		// Content that no handler has read yet is outside any budget, so the
		// windows are what a connection can make us hold.
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams:          128,
			MaxReadFrameSize:              16 << 10,
			MaxReceiveBufferPerStream:     256 << 10,
			MaxReceiveBufferPerConnection: 1 << 20,
			WriteByteTimeout:              stall,
		},
	}
}
