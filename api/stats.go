package api

import (
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"postern/gateway"
)

var processStart = time.Now()

// uptime reads only the monotonic clock, at half the cost of time.Now.
func uptime() time.Duration { return time.Since(processStart) }

// countedMethods ends in the name for all the rest, so that callers cannot add keys.
var countedMethods = [...]string{"POST", "PUT", "GET", "HEAD", "DELETE", "PATCH", "OPTIONS", "OTHER"}

// requestCounters count the requests to publishing paths.
type requestCounters struct {
	answers [len(countedMethods)][600]atomic.Uint64 // by method and status
	time    atomic.Int64
}

func (c *requestCounters) count(method string, status int, took time.Duration) {
	i := slices.Index(countedMethods[:], method)
	if i < 0 {
		i = len(countedMethods) - 1
	}
	c.answers[i][status].Add(1)
	c.time.Add(int64(took))
}

func (c *requestCounters) document() object {
	counts := map[string]uint64{}
	for i, method := range countedMethods {
		for status := range c.answers[i] {
			if n := c.answers[i][status].Load(); n > 0 {
				counts["method."+method] += n
				counts["response."+strconv.Itoa(status)] += n
			}
		}
	}
	document := object{"processing_time": time.Duration(c.time.Load()).Seconds()}
	for name, n := range counts {
		document[name] = n
	}
	return document
}

type object = map[string]any

type statsDocument struct {
	Host            string `json:"host"`
	Port            int    `json:"port"`
	Timestamp       int64  `json:"timestamp"`
	MemoryUsage     int64  `json:"memory_usage"`
	PageSize        int    `json:"page_size"`
	ContextSwitches int64  `json:"context_switches"`
	SignalsReceived int64  `json:"signals_received"`
	SwapOuts        int64  `json:"swap_outs"`
	CPUTime         struct {
		User   float64 `json:"user"`
		System float64 `json:"system"`
	} `json:"cpu_time"`
	PageFaults struct {
		Minor int64 `json:"minor"`
		Major int64 `json:"major"`
	} `json:"page_faults"`
	Block struct {
		Input  int64 `json:"input"`
		Output int64 `json:"output"`
	} `json:"block"`
	Requests    object `json:"requests"`
	Connections object `json:"connections"`
}

var errLocalOnly = &gateway.Problem{
	Kind:   localOnly,
	Detail: "this page names users and vhosts; ask for it on the server's own machine, as localhost and not through a proxy",
}

// admitLocal refuses all but local clients, and reports whether this is one.
func admitLocal(w http.ResponseWriter, r *http.Request) bool {
	var headers requestHeaders
	headers.read(r.Header)
	local := peerOf(r).isLocalClient(r.Host, &headers)
	if !local {
		writeProblem(w, errLocalOnly)
	}
	return local
}

// serveStats answers in the shape that monitors of statelessd expect.
func (s *Server) serveStats(w http.ResponseWriter, r *http.Request) {
	if !admitLocal(w, r) {
		return
	}
	connections := object{}
	for _, login := range s.gateway.Stats() {
		connections[login.VHost+":"+login.User] = object{
			"connected":   login.Connected,
			"publishes":   login.Publishes,
			"queue_size":  login.Pending,
			"connections": object{"opened": login.ConnectionsOpened, "closed": login.ConnectionsClosed},
			"channels":    object{"opened": login.ChannelsOpened, "closed": login.ChannelsClosed},
		}
	}
	var port int
	if address, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
		port = address.Port
	}
	host, _ := os.Hostname() // the rest serves without it
	stats := processUsage()
	stats.Host, stats.Port, stats.Timestamp, stats.PageSize = host, port, time.Now().Unix(), os.Getpagesize()
	stats.Requests, stats.Connections = s.requests.document(), connections
	respondJSON(w, http.StatusOK, "application/json", stats)
}
