package api

import (
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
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

var errLocalOnly = &gateway.Problem{
	Kind:   localOnly,
	Detail: "this page names users and vhosts; ask for it on the server's own machine, as localhost and not through a proxy",
}

// serveStats answers in the shape that monitors of statelessd expect.
func (s *Server) serveStats(w http.ResponseWriter, r *http.Request) {
	var headers requestHeaders
	if headers.read(r.Header); !peerOf(r).isLocalClient(r.Host, &headers) {
		writeProblem(w, errLocalOnly)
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
	// If either call fails, its fields read as empty and the rest still serve.
	host, _ := os.Hostname()
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	respondJSON(w, http.StatusOK, "application/json", object{
		"host":             host,
		"port":             port,
		"timestamp":        time.Now().Unix(),
		"memory_usage":     usage.Maxrss,
		"page_size":        os.Getpagesize(),
		"context_switches": usage.Nvcsw + usage.Nivcsw,
		"signals_received": usage.Nsignals,
		"swap_outs":        usage.Nswap,
		"cpu_time":         object{"user": seconds(usage.Utime), "system": seconds(usage.Stime)},
		"page_faults":      object{"minor": usage.Minflt, "major": usage.Majflt},
		"block":            object{"input": usage.Inblock, "output": usage.Oublock},
		"requests":         s.requests.document(),
		"connections":      connections,
	})
}

func seconds(t syscall.Timeval) float64 { return time.Duration(t.Nano()).Seconds() }
