package metrics

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"postern/broker"
)

// queueGauges are sums in /metrics, and have a sample for each queue in /metrics/per-object.
var queueGauges = []struct {
	name, help string
	of         func(broker.Depth) int64
}{
	{"rabbitmq_queue_messages", "Messages that are ready or unacknowledged.", func(d broker.Depth) int64 { return int64(d.Ready + d.Unacked) }},
	{"rabbitmq_queue_messages_ready", "Messages that wait for a consumer.", func(d broker.Depth) int64 { return int64(d.Ready) }},
	{"rabbitmq_queue_messages_ready_bytes", "The size of the ready messages.", func(d broker.Depth) int64 { return d.ReadyBytes }},
	{"rabbitmq_queue_messages_unacked", "Messages that consumers have yet to settle.", func(d broker.Depth) int64 { return int64(d.Unacked) }},
	{"rabbitmq_queue_consumers", "Consumers of queues.", func(d broker.Depth) int64 { return int64(d.Consumers) }},
}

// withQueues adds the samples of each queue to a page. It writes
// their text itself, as a registry takes several times as long over so many.
func withQueues(page http.Handler, node func() *Node) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			w.Header().Set("Content-Encoding", "gzip")
			compressor, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // It fails only on a bad level.
			defer compressor.Close()
			w = divertedPage{w, compressor}
		}
		r = r.Clone(r.Context())
		clear(r.Header) // so that the page is plain text, whatever else the scraper takes
		page.ServeHTTP(w, r)
		if n := node(); n != nil {
			writeQueues(w, n.Broker.QueueDepths())
		}
	})
}

func writeQueues(w io.Writer, queues []broker.QueueDepth) {
	labels, out := labelsOf(queues), bufio.NewWriterSize(w, 64<<10)
	defer out.Flush() // A scraper that has gone cannot be told.
	var line []byte
	for _, gauge := range queueGauges {
		fmt.Fprintf(out, "# HELP %s %s\n# TYPE %[1]s gauge\n", gauge.name, gauge.help)
		for i := range queues {
			if labels[i] != "" {
				line = append(append(line[:0], gauge.name...), labels[i]...)
				line = append(strconv.AppendInt(line, gauge.of(queues[i].Depth), 10), '\n')
				_, _ = out.Write(line)
			}
		}
	}
}

var escapeLabel = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace

// labelsOf has "" for a queue whose name differs from another's only in bytes that
// are not UTF-8, as no series may stand twice.
func labelsOf(queues []broker.QueueDepth) []string {
	labels, taken := make([]string, len(queues)), map[string]bool{}
	for i, q := range queues {
		name := labelValue(q.Name)
		text := `{queue="` + escapeLabel(name) + `",vhost="` + escapeLabel(q.VHost) + `"} `
		if strings.Contains(name, notUTF8) {
			if taken[text] {
				continue
			}
			taken[text] = true
		}
		labels[i] = text
	}
	return labels
}
