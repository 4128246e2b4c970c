package loadtest

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
)

// HTTP posts one message a request to Options.HTTP, with no pipelining.
//
// With Options.AMQP, the run makes its own queue there, posts to it and accounts
// for the messages. Without, it posts to the URL as given and counts the answers.
type HTTP struct {
	Messages
	Queues      Queues // one queue, on the default exchange
	Connections int
	Reconnect   bool // a new connection for each request
}

// Run implements [Workload].
func (w HTTP) Run(ctx context.Context, o Options) (Result, error) {
	if err := errors.Join(o.validate(), w.validate(), within("the number of connections", w.Connections, 1, 1e4)); err != nil {
		return Result{}, err
	}
	return w.Queues.behindGateway(o, func(target *url.URL, queues *queueSet) (Result, error) {
		request, err := w.encode(target)
		if err != nil {
			return Result{}, err
		}
		address := net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), target.Scheme))
		var senders []sender
		for range w.Connections {
			p := &poster{address: address, useTLS: target.Scheme == "https", request: request, reconnect: w.Reconnect}
			defer p.drop()
			if !w.Reconnect {
				if err := p.connect(); err != nil {
					return Result{}, err
				}
			}
			senders = append(senders, oneAtATime(p.post, p.drop))
		}
		return measure(ctx, o, senders, queues)
	})
}

// behindGateway calls use with the URL to post to, and the queue behind it if
// there is a broker to make one on.
func (q Queues) behindGateway(o Options, use func(*url.URL, *queueSet) (Result, error)) (Result, error) {
	target, err := url.Parse(o.HTTP)
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" {
		return Result{}, errors.New("the gateway's URL must look like http://user:password@host:8000")
	}
	if target.User == nil {
		target.User = url.UserPassword("guest", "guest")
	}
	if o.AMQP == "" {
		return use(target, nil)
	}
	if len(target.Path) > 1 {
		return Result{}, errors.New("to account for its messages the run posts to a queue of its own: leave out the URL's path, or the broker")
	}
	q.Count, q.Exchange = 1, "default"
	return q.with(o.AMQP, func(queues *queueSet) (Result, error) {
		vhost := queues.uri.Vhost
		if vhost == "/" {
			vhost = "-"
		}
		target.Path = "/" + vhost + "/-/" + queues.names[0]
		target.RawPath = "/" + url.PathEscape(vhost) + "/-/" + queues.names[0]
		return use(target, queues)
	})
}

func (w HTTP) encode(target *url.URL) ([]byte, error) {
	request, err := http.NewRequest(http.MethodPost, target.String(), bytes.NewReader(w.body()))
	if err != nil {
		return nil, err
	}
	if !w.Persistent {
		query := request.URL.Query()
		query.Set("delivery_mode", "1")
		request.URL.RawQuery = query.Encode()
	}
	password, _ := target.User.Password()
	request.SetBasicAuth(target.User.Username(), password)
	request.Header.Set("Content-Type", "application/octet-stream")
	request.Header.Set("User-Agent", "postern-bench")
	request.Close = w.Reconnect
	var encoded bytes.Buffer
	err = request.Write(&encoded)
	return encoded.Bytes(), err
}

// A poster sends one encoded request again and again.
type poster struct {
	address   string
	useTLS    bool
	request   []byte
	reconnect bool
	answers   *bufio.Reader

	mu      sync.Mutex
	conn    net.Conn // written under mu, and only by the goroutine that posts
	dropped bool     // guarded by mu
}

func (p *poster) connect() error {
	conn, err := dial(p.address, p.useTLS)
	if err != nil {
		return err
	}
	if p.answers == nil {
		p.answers = bufio.NewReader(nil)
	}
	p.answers.Reset(conn)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn = conn; p.dropped {
		return conn.Close()
	}
	return nil
}

func (p *poster) post() error {
	if p.conn == nil {
		if err := p.connect(); err != nil {
			return err
		}
	}
	if _, err := p.conn.Write(p.request); err != nil {
		return err
	}
	closing, err := readAnswer(p.answers)
	if err != nil || !closing && !p.reconnect {
		return err
	}
	if closing { // Letting the server close first leaves our port free at once.
		_, err = p.answers.Discard(p.answers.Size())
		if errors.Is(err, io.EOF) {
			err = nil
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conn.Close()
	p.conn = nil
	return err
}

func (p *poster) drop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dropped = true; p.conn != nil {
		p.conn.Close()
	}
}

// readAnswer consumes one response, and fails unless it is a success. It
// reports whether the server will close the connection.
func readAnswer(r *bufio.Reader) (closing bool, _ error) {
	if _, err := r.Peek(1); err != nil {
		return false, fmt.Errorf("awaiting an answer: %w", err)
	}
	if buffered, _ := r.Peek(r.Buffered()); isPlain204(buffered) {
		_, err := r.Discard(len(buffered))
		return false, err
	}
	response, err := http.ReadResponse(r, nil)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		detail, _ := io.ReadAll(io.LimitReader(response.Body, 500))
		return false, fmt.Errorf("the server answered %d: %q", response.StatusCode,
			cmp.Or(response.Header.Get("Postern-Error"), string(detail)))
	}
	_, err = io.Copy(io.Discard, response.Body)
	return response.Close, err
}

// isPlain204 spots the usual answer, which needs no parser: a whole 204 with no
// header that could be Connection.
func isPlain204(answer []byte) bool {
	return bytes.HasPrefix(answer, []byte("HTTP/1.1 204 ")) && bytes.HasSuffix(answer, []byte("\r\n\r\n")) &&
		!bytes.Contains(answer, []byte("\nC")) && !bytes.Contains(answer, []byte("\nc"))
}
