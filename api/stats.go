package api

import (
	"net"
	"net/http"
	"os"
	"time"

	"postern/gateway"
)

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
	Detail: "this page names users and vhosts; ask for it on the server's own machine, as localhost and not through a proxy, or on the address of --metrics",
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

// onlyLocal has admitLocal guard a handler.
func onlyLocal(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if admitLocal(w, r) {
			handler(w, r)
		}
	}
}

// serveStats answers in the shape that monitors of statelessd expect.
func (s *Server) serveStats(w http.ResponseWriter, r *http.Request) {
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
