//go:build integration

package protocols

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"encoding/json"
	"net"
	"net/url"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/internal/servertest"
)

// A sample is what all the protocols can say of a message. Colour is a header.
type sample struct {
	Body                               []byte
	ContentType, CorrelationID, Colour string
}

var sent = sample{[]byte("\x00\xff\r\nbinary é\n"), "application/x-order", "order-7", "vert: pâle"}

type fixture struct {
	*servertest.Server
	t *testing.T
}

func start(t *testing.T) fixture {
	anyPort := []string{"127.0.0.1:0"}
	return fixture{servertest.StartWith(t, postern.Config{MQTT: anyPort, STOMP: anyPort, WebMQTT: anyPort, WebSTOMP: anyPort}), t}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func portOf(addresses []string) string {
	_, port, _ := net.SplitHostPort(addresses[0])
	return port
}

func (f fixture) run(input []byte, command ...string) {
	f.t.Helper()
	process := exec.CommandContext(f.t.Context(), command[0], command[1:]...)
	process.Stdin = bytes.NewReader(input)
	if output, err := process.CombinedOutput(); err != nil {
		f.t.Fatalf("%s: %v\n%s", command[0], err, output)
	}
}

// listen starts a receiver, and returns once it prints a line with the word ready.
// The result reads on to a line with the prefix.
func (f fixture) listen(ready, prefix string, command ...string) func() string {
	process := exec.CommandContext(f.t.Context(), command[0], command[1:]...)
	process.Stderr = os.Stderr
	lines := bufio.NewScanner(must(process.StdoutPipe()))
	if err := process.Start(); err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { _ = process.Wait() })
	await := func(prefix string) string {
		for lines.Scan() {
			if strings.HasPrefix(lines.Text(), prefix) {
				return lines.Text()
			}
		}
		f.t.Fatalf("%s ended without printing %q", command[0], prefix)
		return ""
	}
	await(ready)
	return func() string { return await(prefix) }
}

func (f fixture) channel() *amqp.Channel {
	connection := must(amqp.Dial(f.AMQPURL))
	f.t.Cleanup(func() { _ = connection.Close() })
	return must(connection.Channel())
}

func (f fixture) python(library, action string) []string {
	ports := map[string][]string{"stomp": f.STOMPAddresses(), "paho": f.MQTTAddresses(), "paho-web": f.WebMQTTAddresses()}
	return []string{"/usr/bin/python3", "testdata/client.py", library, action, portOf(ports[library])}
}

func (f fixture) mosquitto(program string, arguments ...string) []string {
	return append([]string{"stdbuf", "-oL", program, "-V", "5", "-h", "127.0.0.1", "-p", portOf(f.MQTTAddresses()),
		"-u", "guest", "-P", "guest", "-q", "1"}, arguments...)
}

func publishWithPython(library string) func(fixture) {
	return func(f fixture) { f.run(must(json.Marshal(sent)), f.python(library, "publish")...) }
}

var publishers = map[string]func(fixture){
	"curl": func(f fixture) {
		query := url.Values{"correlation_id": {sent.CorrelationID}, "headers[colour]": {sent.Colour}}.Encode()
		f.run(sent.Body, "curl", "--fail-with-body", "-u", "guest:guest", "-H", "Content-Type: "+sent.ContentType,
			"--data-binary", "@-", f.HTTPURL+"/-/amq.topic/shop.order?"+query)
	},
	"amqp091-go": func(f fixture) {
		_ = f.channel().Publish("amq.topic", "shop.order", false, false, amqp.Publishing{
			Body: sent.Body, ContentType: sent.ContentType, CorrelationId: sent.CorrelationID, Headers: amqp.Table{"colour": sent.Colour},
		})
	},
	"mosquitto_pub": func(f fixture) {
		f.run(sent.Body, f.mosquitto("mosquitto_pub", "-t", "shop/order", "-s", "-D", "publish", "content-type", sent.ContentType,
			"-D", "publish", "correlation-data", sent.CorrelationID, "-D", "publish", "user-property", "colour", sent.Colour)...)
	},
	"paho":     publishWithPython("paho"),
	"paho-web": publishWithPython("paho-web"),
	"stomp.py": publishWithPython("stomp"),
}

func receiveWithPython(library string) func(fixture) func() sample {
	return func(f fixture) func() sample {
		next := f.listen("ready", "{", f.python(library, "receive")...)
		return func() (got sample) {
			_ = json.Unmarshal([]byte(next()), &got)
			return got
		}
	}
}

// A receiver subscribes, and returns a function that waits for the message.
var receivers = map[string]func(fixture) func() sample{
	"amqp091-go": func(f fixture) func() sample {
		ch := f.channel()
		queue := must(ch.QueueDeclare("", false, true, true, false, nil))
		_ = ch.QueueBind(queue.Name, "shop.*", "amq.topic", false, nil)
		deliveries := must(ch.Consume(queue.Name, "", true, false, false, false, nil))
		return func() sample {
			select {
			case d := <-deliveries:
				colour, _ := d.Headers["colour"].(string)
				return sample{d.Body, d.ContentType, d.CorrelationId, colour}
			case <-time.After(time.Minute):
				return sample{}
			}
		}
	},
	"mosquitto_sub": func(f fixture) func() sample {
		next := f.listen("Subscribed", "got|", f.mosquitto("mosquitto_sub", "-d", "-t", "shop/+", "-C", "1", "-W", "60", "-F", "got|%x|%C|%D|%P")...)
		return func() sample {
			fields := strings.Split(next(), "|")
			return sample{must(hex.DecodeString(fields[1])), fields[2], fields[3], strings.TrimPrefix(fields[4], "colour:")}
		}
	},
	"paho":     receiveWithPython("paho"),
	"paho-web": receiveWithPython("paho-web"),
	"stomp.py": receiveWithPython("stomp"),
}

func TestEveryPublisherReachesEveryReceiver(t *testing.T) {
	for publisher, publish := range publishers {
		t.Run(publisher, func(t *testing.T) {
			f, waiting := start(t), map[string]func() sample{}
			for name, subscribe := range receivers {
				waiting[name] = subscribe(f)
			}
			publish(f)
			for name, receive := range waiting {
				if got := receive(); !reflect.DeepEqual(got, sent) {
					t.Errorf("%s got %q, want %q", name, got, sent)
				}
			}
		})
	}
}
