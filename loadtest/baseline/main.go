//go:build linux

// Baseline runs one of the servers that Postern's gateway is compared with:
//
//	baseline no-op ADDRESS
//	baseline sync-floor ADDRESS FILE
//	baseline plain-gateway ADDRESS AMQP_URL
//
// They share no code with Postern, tune nothing in Go, and check no login.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"

	"github.com/go-chi/chi/v5"
)

const maxBody = 16 << 20

// A sink makes a message safe, by its own standard.
type sink func(r *http.Request, body []byte) error

func main() {
	var accept sink
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "no-op":
		accept = func(*http.Request, []byte) error { return nil }
	case len(args) == 3 && args[0] == "sync-floor":
		accept, err = newSyncFloor(args[2])
	case len(args) == 3 && args[0] == "plain-gateway":
		accept, err = newPlainGateway(args[2])
	default:
		log.Fatal("usage: baseline no-op ADDRESS | sync-floor ADDRESS FILE | plain-gateway ADDRESS AMQP_URL")
	}
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprintf(os.Stderr, `{"msg":"listening","http":[%q]}`+"\n", listener.Addr())
	log.Fatal(http.Serve(listener, newRouter(accept)))
}

func newRouter(accept sink) http.Handler {
	router := chi.NewRouter()
	router.Post("/{vhost}/{exchange}/{key}", func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength < 0 || r.ContentLength > maxBody {
			http.Error(w, "send a Content-Length of at most 16 MiB", http.StatusBadRequest)
			return
		}
		body := make([]byte, r.ContentLength)
		if _, err := io.ReadFull(r.Body, body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if err := accept(r, body); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})
	return router
}
