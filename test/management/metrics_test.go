package management

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/internal/servertest"
)

func startWithMetrics(t testing.TB) (c client, metricsURL string) {
	server := servertest.StartWith(t, postern.Config{Metrics: []string{"127.0.0.1:0"}})
	return clientOf(t, server), "http://" + server.MetricsAddresses()[0] + "/metrics"
}

func scrape(t testing.TB, url string) string {
	t.Helper()
	response, err := httpClient.Get(url)
	check(err)
	defer response.Body.Close()
	text := string(must(io.ReadAll(response.Body)))
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s %s", url, response.Status, text)
	}
	return text
}

// post publishes through the gateway, to exchange/key.
func (c client) post(target, body string) (status int) {
	request := must(http.NewRequest(http.MethodPost, c.server.HTTPURL+"/"+c.vhost+"/"+target, strings.NewReader(body)))
	request.SetBasicAuth(c.user, c.password)
	response, err := httpClient.Do(request)
	check(err)
	defer response.Body.Close()
	must(io.Copy(io.Discard, response.Body))
	return response.StatusCode
}

func wantSamples(t *testing.T, text string, samples ...string) {
	t.Helper()
	for _, sample := range samples {
		if !strings.Contains(text, "\n"+sample+"\n") {
			name := regexp.MustCompile(`^\w+`).FindString(sample)
			t.Errorf("want %s, got %q", sample, regexp.MustCompile(`(?m)^`+name+`\b.*`).FindAllString(text, -1))
		}
	}
}

func TestMetricsCountWhatHappened(t *testing.T) {
	c, url := startWithMetrics(t)
	c.want(201, "PUT queues/$V/q", `{"durable":true}`)
	for range 3 {
		expect(t, c.post("-/q", "12345"), 204)
	}
	expect(t, c.post("-/nowhere", "body"), 422)
	_, channel := c.dial("")
	first, _, err := channel.Get("q", false)
	check(err)
	check(first.Ack(false))
	_, _, err = channel.Get("q", false)
	check(err)
	must(channel.QueueDeclare("odd\"\\\xff", false, false, false, false, nil))

	wantSamples(t, scrape(t, url),
		`postern_gateway_requests_total{code="204",outcome="confirmed"} 3`, `postern_gateway_requests_total{code="422",outcome="refused"} 1`,
		"postern_gateway_request_duration_seconds_count 4", "postern_gateway_ready 1", "postern_pool_connections 1",
		"rabbitmq_global_messages_received_total 4", "rabbitmq_global_messages_routed_total 3",
		"rabbitmq_global_messages_unroutable_returned_total 1", "rabbitmq_global_messages_delivered_total 2",
		"rabbitmq_global_messages_acknowledged_total 1", "rabbitmq_connections 2", "rabbitmq_queues 2",
		"rabbitmq_queue_messages_ready 1", "rabbitmq_queue_messages_unacked 1", "rabbitmq_queue_messages_ready_bytes 5")
	wantSamples(t, scrape(t, url+"/per-object"),
		c.expand(`rabbitmq_queue_messages{queue="q",vhost="$V"} 2`), c.expand(`rabbitmq_queue_messages{queue="odd\"\\�",vhost="$V"} 0`))
}

func TestMetricsCountPublishersAndConfirms(t *testing.T) {
	c, url := startWithMetrics(t)
	connection, plain := c.dial("")
	confirming := must(connection.Channel())
	must(connection.Channel())
	check(confirming.Confirm(false))
	must(plain.QueueDeclare("q", true, false, false, false, nil))
	check(plain.Publish("", "q", false, false, amqp.Publishing{}))
	must(plain.QueueDeclare("q", true, false, false, false, nil))
	must(plain.QueueDeclarePassive("q", true, false, false, false, nil))
	for range 2 {
		must(confirming.PublishWithDeferredConfirm("", "q", false, false, amqp.Publishing{DeliveryMode: amqp.Persistent})).Wait()
	}
	expect(t, c.post("-/q", "body"), 204)
	wantSamples(t, scrape(t, url), "rabbitmq_global_publishers 3", "rabbitmq_queues_declared_total 2", "rabbitmq_global_messages_received_total 4",
		"rabbitmq_global_messages_received_confirm_total 3", "rabbitmq_global_messages_confirmed_total 3")
}

func TestPerObjectIsTextWithEachSeriesOnce(t *testing.T) {
	c, url := startWithMetrics(t)
	_, channel := c.dial("")
	for _, name := range []string{"a\xfe", "a\xff", "a\ufffd", "b"} {
		must(channel.QueueDeclare(name, false, false, false, false, nil))
	}
	for _, coding := range []string{"gzip", "identity"} {
		request := must(http.NewRequest(http.MethodGet, url+"/per-object", nil))
		request.Header.Set("Accept", "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited,text/plain;q=0.5")
		request.Header.Set("Accept-Encoding", coding)
		response, err := httpClient.Do(request)
		check(err)
		defer response.Body.Close()
		var body io.Reader = response.Body
		if coding == "gzip" {
			expect(t, response.Header.Get("Content-Encoding"), coding)
			body = must(gzip.NewReader(body))
		}
		text := string(must(io.ReadAll(body)))
		wantSamples(t, text, "rabbitmq_queues 4", "# TYPE rabbitmq_queue_consumers gauge",
			c.expand(`rabbitmq_queue_consumers{queue="a�",vhost="$V"} 0`), c.expand(`rabbitmq_queue_consumers{queue="b",vhost="$V"} 0`))
		expect(t, strings.Count(text, "\nrabbitmq_queue_consumers{"), 2)
	}
}

func TestCallersAddNoSeries(t *testing.T) {
	c, url := startWithMetrics(t)
	series := func() []string { return regexp.MustCompile(`(?m)^\w+(\{.*\})?`).FindAllString(scrape(t, url), -1) }
	before := series()
	for i := range 3 {
		name := fmt.Sprint("name", i)
		c.newUser(name, "management", ".*").want(201, "PUT queues/$V/"+name, "")
		expect(t, c.as("$V-"+name, "secret").post("-/"+name, "body"), 204)
		expect(t, c.post(name+"/key", "body"), 404)
		expect(t, c.as(name, "wrong").post("-/"+name, "body"), 401)
	}
	if after := series(); !slices.Equal(after, before) {
		t.Errorf("these are new: %q", slices.DeleteFunc(after, func(each string) bool { return slices.Contains(before, each) }))
	}
}

func TestTheMetricsPageHasEachOfPosternsOwn(t *testing.T) {
	c, url := startWithMetrics(t)
	c.furnish()
	names := func(text string) []string {
		return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`postern_\w+`).FindAllString(text, -1))))
	}
	served := names(strings.Join(regexp.MustCompile(`# TYPE .*`).FindAllString(scrape(t, url), -1), "\n"))
	if documented := names(string(must(os.ReadFile("../../docs/metrics.md")))); !slices.Equal(documented, served) {
		t.Errorf("the page has\n%q\nand the server\n%q", documented, served)
	}
}
