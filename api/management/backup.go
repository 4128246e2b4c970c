package management

import (
	"bufio"
	"net/http"
	"time"

	"go.uber.org/zap"
)

// A stream is an answer that is too large for memory, and so writes itself.
type stream func(http.ResponseWriter)

func (s *Server) backUp(r *request) (any, error) {
	return stream(func(w http.ResponseWriter) {
		w.Header().Set("Content-Type", "application/x-tar")
		if r.Method == http.MethodHead {
			return
		}
		to := &download{response: w}
		buffer := bufio.NewWriterSize(to, 256<<10)
		err := s.broker.Backup(buffer)
		if err == nil {
			err = buffer.Flush()
		}
		switch user := zap.String("user", r.caller.name); {
		case err == nil:
			s.options.Logger.Info("sent a backup", user)
		case !to.begun:
			s.refuse(w, r.Request, err)
		default:
			s.options.Logger.Warn("a backup was cut short", user, zap.Error(err))
			panic(http.ErrAbortHandler) // so that the caller cannot take it for whole
		}
	}), nil
}

// A download may take as long as it likes, while it moves. Its reader may pause
// to sync a large file.
type download struct {
	response http.ResponseWriter
	begun    bool
}

func (d *download) Write(content []byte) (int, error) {
	d.begun = true
	// This fails only on a closed connection, which the write reports.
	_ = http.NewResponseController(d.response).SetWriteDeadline(time.Now().Add(workTimeout))
	return d.response.Write(content)
}
