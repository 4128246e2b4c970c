package management

import (
	"cmp"
	"net/http"
	"os"
	"strconv"

	"postern/internal/memory"
)

func (s *Server) nodeControlRoutes() []route {
	return []route{
		{"PUT", "/api/node/memory-limit", administrator, setAmount(func(bytes int64) { s.broker.SetMemoryLimit(uint64(bytes)) })},
		{"PUT", "/api/node/disk-reserve", administrator, setAmount(s.broker.SetDiskReserve)},
		{"GET", "/api/node/backup", administrator, s.backUp},
	}
}

// Identity returns the names of the node and of its cluster.
func (s *Server) Identity() (node, cluster string) { return s.node, s.clusterName() }

func setAmount(set func(bytes int64)) handler {
	return func(r *request) (any, error) {
		var body struct{ Value string }
		if err := r.decode(&body); err != nil {
			return nil, err
		}
		bytes, err := memory.Parse(body.Value)
		if err != nil {
			return nil, badRequest("value: %v", err)
		}
		set(bytes)
		return nil, nil
	}
}

// A Node is a process whose broker can be stopped and started.
type Node struct {
	// API returns nil while the broker is stopped.
	API func() *Server
	// Their errors are shown to the caller.
	Stop, Start, Reset func() error
}

var errStopped = &refusal{http.StatusServiceUnavailable, "stopped", `the broker is stopped; start it with "postern ctl start_app"`}

// Control returns all that the owner's socket serves: the [Server.Trusted] API,
// and the three steps that no other listener could offer, as it stops with the broker.
func Control(node Node) http.Handler {
	steps := map[string]func() error{"/api/node/stop": node.Stop, "/api/node/start": node.Start, "/api/node/reset": node.Reset}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch step, api := steps[r.URL.Path], node.API(); {
		case step != nil && r.Method == http.MethodPost:
			if err := step(); err != nil {
				send(w, (&refusal{http.StatusConflict, "failed", err.Error()}).reply())
			} else {
				send(w, reply{status: http.StatusNoContent})
			}
		case api != nil:
			api.Trusted().ServeHTTP(w, r)
		case r.URL.Path == "/api/nodes" && r.Method == http.MethodGet:
			send(w, reply{http.StatusOK, []object{{{"name", nodeName()}, {"running", false}, {"os_pid", strconv.Itoa(os.Getpid())}}}})
		default:
			send(w, errStopped.reply())
		}
	})
}

func nodeName() string {
	host, _ := os.Hostname()
	return "postern@" + cmp.Or(host, "localhost")
}
