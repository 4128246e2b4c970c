package loadtest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"

	"postern/loadtest/internal/bare"
)

// A poster sends one encoded request again and again.
type poster struct {
	network, address string
	useTLS           bool
	request          []byte
	key              []byte // the part of request that holds keyNumber, or nil
	keyNumber        uint64
	reconnect        bool
	answers          *bufio.Reader

	mu      sync.Mutex
	conn    net.Conn // written under mu, and only by the goroutine that posts
	dropped bool     // guarded by mu
}

func (p *poster) connect() error {
	conn, err := bare.Dial(p.network, p.address, p.useTLS)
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
	if p.key != nil {
		p.keyNumber++
		hex.Encode(p.key, binary.BigEndian.AppendUint64(make([]byte, 0, 8), p.keyNumber))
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

func (p *poster) Drop() {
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
