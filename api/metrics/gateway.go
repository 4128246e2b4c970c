package metrics

import (
	"strconv"

	"postern/api"
	"postern/pool"
)

func (s scrape) gateway(publishes api.Publishes, pools *pool.Set) {
	requests := s.family("postern_gateway_requests_total", "Requests to publish, by status and by what became of the message.", "code", "outcome")
	for status, answers := range publishes.Answers {
		requests(float64(answers.Count), strconv.Itoa(status), string(answers.Outcome))
	}
	s.histogram("postern_gateway_request_duration_seconds", api.LatencyBounds[:], publishes.Latencies[:], publishes.Time,
		"Time from a request's headers to its answer.")

	t := pools.Totals()
	s.add("postern_gateway_ready", oneIf(pools.Ready() == nil), "Whether a publish could succeed now.")
	s.add("postern_gateway_messages_confirmed_total", float64(t.Publishes), "Confirmed messages, each of a batch counted.")
	s.add("postern_pool_requests", float64(t.Pending), "Requests that hold a channel, or wait for one or for a reply.")
	s.add("postern_pool_connections", float64(t.ConnectionsOpened-t.ConnectionsClosed), "The gateway's open connections to the broker.")
	s.add("postern_pool_connections_opened_total", float64(t.ConnectionsOpened), "Connections that the gateway has opened.")
	s.add("postern_pool_channels", float64(t.ChannelsOpened-t.ChannelsClosed), "The gateway's open channels.")
	s.add("postern_pool_channels_opened_total", float64(t.ChannelsOpened), "Channels that the gateway has opened.")
}
