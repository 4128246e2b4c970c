package shovel

import (
	"context"
	"time"

	"postern/pool"
	"postern/pool/upstream"
)

type remoteSink struct {
	link
	timeout time.Duration
	conn    *upstream.Conn // nil unless connected
	channel pool.Channel   // nil unless open
}

func (s *remoteSink) connect(ctx context.Context) (err error) {
	switch {
	case s.conn == nil:
	case !s.conn.Usable():
		s.reset()
	case s.channel.Usable():
		return nil
	default: // A refusal closes only the channel.
		s.channel.Close()
		s.channel = nil
	}
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	if s.conn == nil {
		if s.conn, err = s.dial(ctx); err == nil && s.end.queue != "" {
			_, err = s.ensureQueue(ctx, s.conn)
		}
	}
	if err == nil {
		s.channel, err = s.conn.OpenChannel(ctx)
	}
	return err
}

func (s *remoteSink) send(ctx context.Context, batch []pool.Publishing) {
	// Only the dialer can close a connection that an alarm has blocked.
	defer context.AfterFunc(ctx, s.dialer.Close)()
	s.channel.Publish(time.Now().Add(s.timeout), batch)
}

func (s *remoteSink) reset() {
	if s.channel != nil {
		s.channel.Close()
	}
	if s.conn != nil {
		s.conn.Close()
	}
	s.conn, s.channel = nil, nil
}

func (s *remoteSink) close() {
	s.reset()
	s.link.close()
}
