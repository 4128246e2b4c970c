//go:build linux

package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"postern/loadtest/internal/server"
)

// Many clients that each send this much hold more than the server's memory.
const (
	largeSize, largeClients = 15 << 20, 40
	largeName               = "40 send 15 MiB of 16, and stop"
)

// rudeUser is its own password. Over HTTP, memory is shared out by user.
const rudeUser = "rude"

func addRudeUser(s *server.Server) error {
	conn, err := net.DialTimeout("tcp", s.Management, grace)
	if err != nil {
		return err
	}
	defer conn.Close()
	definitions := fmt.Sprintf(`{"users":[{"name":%[1]q,"password":%[1]q,"tags":["management"]}],
		"permissions":[{"user":%[1]q,"vhost":"/","configure":".*","write":".*","read":".*"}]}`, rudeUser)
	return ask(conn, append(head("POST /api/definitions", "guest", "guest", fmt.Sprint("Content-Length: ", len(definitions))), definitions...), status("204"))
}

func filler(size int) []byte { return bytes.Repeat([]byte("x"), size) }

func head(line, user, password string, headers ...string) []byte {
	headers = append(headers, "Host: localhost", "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
	return fmt.Appendf(nil, "%s HTTP/1.1\r\n%s\r\n\r\n", line, strings.Join(headers, "\r\n"))
}

func claim(line string, length int) []byte {
	return head(line, rudeUser, rudeUser, fmt.Sprint("Content-Length: ", length))
}

func request(line, content string) []byte { return append(claim(line, len(content)), content...) }

func status(codes ...string) answer {
	a := says(strings.Join(codes, " or "))
	for _, code := range codes {
		a.marks = append(a.marks, "HTTP/1.1 "+code)
	}
	return a
}

// rudeToHTTP is what every listener that begins with HTTP gets.
func rudeToHTTP() []behaviour {
	endlessHead := slices.Concat([]byte("GET /ws HTTP/1.1\r\nHost: localhost\r\nLong: "), filler(120<<10))
	return []behaviour{
		trickles("the headers", nil, endlessHead, httpStallTimeout),
		hoards("5,000 send 120 KiB of headers, and stop", 5000, endlessHead),
	}
}

func neverReadsPages(path string, limit time.Duration) behaviour {
	// Long requests fill the socket's buffers sooner, which is how the client sees that it is not read.
	return neverReads(8, nil, head("GET "+path, rudeUser, rudeUser, "Padding: "+string(filler(8<<10))), limit)
}

// rudeWithContent is for a request line that takes a large content.
func rudeWithContent(line string) []behaviour {
	chunk := fmt.Appendf(nil, "%x\r\n%s\r\n", 256<<10, filler(256<<10))
	return []behaviour{
		trickles("the content", claim(line, 1000), filler(1000), httpStallTimeout),
		sends("a length that lies", claim(line, 1<<30), status("413")),
		hoards(largeName, largeClients, append(claim(line, 16<<20), filler(largeSize)...)),
		goesOn("endless content", head(line, rudeUser, rudeUser, "Transfer-Encoding: chunked"), chunk, status("413", "429", "503")),
		guesses(func(user, password string) []byte { return head(line, user, password) }, status("401", "429")),
	}
}

var deepJSON = `{"a":` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + "}"

func rudeToGateway() []behaviour {
	return slices.Concat(rudeToHTTP(), rudeWithContent("POST /-/amq.fanout/key"), []behaviour{
		neverReadsPages("/openapi.yaml", 40*time.Second),
		sends("deep nesting", request("POST /-/amq.fanout/key?headers="+deepJSON, "body=x"), says("400", "32 deep")),
		amongHashes(request("POST /-/amq.topic/"+longKey, "body=x"), status("422")),
		silent,
	})
}

func rudeToManagement() []behaviour {
	const line = "POST /api/exchanges/%2F/amq.topic/publish"
	publish := func(key, headers string) []byte {
		return request(line, `{"routing_key":"`+key+`","properties":{"headers":`+headers+`},"payload":"x","payload_encoding":"string"}`)
	}
	return slices.Concat([]behaviour{neverReadsPages("/api/overview", 140*time.Second)}, rudeToHTTP(), rudeWithContent(line), []behaviour{
		sends("deep nesting", publish("key", deepJSON), says("400", "32 deep")),
		amongHashes(publish(longKey, "{}"), says("Not routed", `"routed":false`)),
		silent,
	})
}

func rudeToMetrics() []behaviour {
	return append(rudeToHTTP(),
		neverReadsPages("/metrics", 80*time.Second),
		sends("a length that lies", claim("POST /metrics", 1<<30), status("405")),
		silent)
}
