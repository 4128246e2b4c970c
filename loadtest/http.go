package loadtest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
)

// HTTP posts to Options.HTTP, with no pipelining. Latency is that of a request.
//
// With Options.AMQP, the run makes its own queue there, posts to it and accounts
// for the messages. Without, it posts to the URL as given and counts the answers.
type HTTP struct {
	Messages
	Queues      Queues // one queue, on the default exchange
	Connections int
	Reconnect   bool // a new connection for each request
	Batch       int  // messages in each request, as lines; 0 posts one, and not as a batch
	// Keys, if set, gives each request an idempotency key that begins with it. A
	// run with the same Keys, Connections and count sends the same requests again,
	// unless Keys is [FreshKeys].
	Keys string
	// Form, if set, sends the body as a field: "urlencoded" or "multipart".
	Form string
	// Logins, if set, has the connections take turns at this many users, which
	// are named by [Login] and have the URL's password.
	Logins int
}

// Login returns the name of one of [HTTP.Logins].
func Login(i int) string { return fmt.Sprint("bench-", i) }

// FreshKeys is the value of [HTTP.Keys] for keys that no other run has used.
const FreshKeys = "*"

// keyDigits is the length of the number that ends a key.
const keyDigits = 16

// Run implements [Workload].
func (w HTTP) Run(ctx context.Context, o Options) (Result, error) {
	if err := errors.Join(o.validate(), w.validate()); err != nil {
		return Result{}, err
	}
	if w.Keys == FreshKeys {
		w.Keys = rand.Text()[:20] // the whole key is as long as a UUID
	}
	// The schedule counts requests.
	each := int64(max(w.Batch, 1))
	o.Count, o.Rate = (o.Count+each-1)/each, o.Rate/float64(each)
	return w.Queues.behindGateway(o, func(target *url.URL, queues *queueSet) (Result, error) {
		requests, err := w.encodeEach(*target)
		if err != nil {
			return Result{}, err
		}
		network, address := "tcp", net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), target.Scheme))
		if o.Socket != "" {
			network, address = "unix", o.Socket
		}
		var senders []sender
		for i := range w.Connections {
			request := requests[i%len(requests)]
			p := &poster{network: network, address: address, useTLS: target.Scheme == "https", request: request, reconnect: w.Reconnect}
			if w.Keys != "" {
				p.request, p.keyNumber = bytes.Clone(request), uint64(i)<<48
				p.key = p.request[bytes.Index(request, []byte(keyHeader+": "))+len(keyHeader+": "+w.Keys):][:keyDigits]
			}
			defer p.Drop()
			if !w.Reconnect {
				if err := p.connect(); err != nil {
					return Result{}, err
				}
			}
			senders = append(senders, inRequests(each, p.post, p.Drop))
		}
		return measure(ctx, o, senders, queues)
	})
}

func (w HTTP) validate() error {
	err := errors.Join(w.Messages.validate(),
		within("the number of connections", w.Connections, 1, 1e4), within("the batch", w.Batch, 0, 1e4),
		within("the number of logins", w.Logins, 0, w.Connections), oneOf("the form", w.Form, "", "urlencoded", "multipart"))
	if err == nil && w.Batch > 0 {
		err = within("the size of a line", w.Size, 1, 64<<20/w.Batch-1)
	}
	return err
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
