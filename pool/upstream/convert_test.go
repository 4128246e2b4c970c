package upstream_test

import (
	"bytes"
	"errors"
	"math"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
	"postern/internal/listen/certtest"
	"postern/internal/servertest"
	"postern/message"
	"postern/pool"
	"postern/pool/upstream"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dial(t *testing.T, url string) (*upstream.Conn, error) {
	dialer, err := upstream.NewDialer([]string{url}, nil)
	check(t, err)
	t.Cleanup(dialer.Close)
	return dialer.Dial(t.Context(), "")
}

func TestAMessageCrossesTheLibraryUnchanged(t *testing.T) {
	var deepest any = []any{}
	for range message.MaxDepth - 2 {
		deepest = []any{deepest}
	}
	values := []any{
		nil, true, int8(-1), uint8(255), int16(-2), uint16(65535), int32(-3), uint32(math.MaxUint32), int64(math.MinInt64),
		float32(0.1), 0.1, message.Decimal{Scale: 2, Value: math.MaxUint32}, message.Timestamp(0), message.Timestamp(math.MaxUint64),
		"\xff", []byte{}, []byte{0}, []any{}, message.Table{},
	}
	headers := message.Table{{Name: "a", Value: values}, {Name: "b", Value: message.Table{{Name: "c", Value: values}}}, {Name: "d", Value: deepest}}
	properties, err := (&message.Properties{
		Present: message.HasTimestamp, ContentType: "a/b", ContentEncoding: "br", Headers: headers, DeliveryMode: 2, Priority: 9,
		CorrelationID: "c", ReplyTo: "r", Expiration: "600000", MessageID: "m", Type: "t", UserID: "guest", AppID: "a",
	}).Append(nil)
	check(t, err)
	sent := message.New(message.Parts{RoutingKey: "q", Properties: properties, Body: bytes.Repeat([]byte{0, 1, 0xce}, 100_000)})

	conn, err := dial(t, servertest.Start(t).AMQPURL)
	check(t, err)
	channel, err := conn.OpenChannel(t.Context())
	check(t, err)
	defer channel.Close()
	deadline, batch := time.Now().Add(time.Minute), []pool.Publishing{{Message: sent, Mandatory: true}}
	if channel.Publish(deadline, batch); !errors.Is(batch[0].Outcome, pool.ErrUnroutable) {
		t.Fatalf("with no queue the outcome is %v", batch[0].Outcome)
	}
	check(t, channel.Declare(deadline, "q"))
	channel.Publish(deadline, batch)
	check(t, batch[0].Outcome)

	var delivery amqp.Delivery
	_, err = conn.OpenRaw(t.Context(), func(raw *amqp.Channel) (err error) {
		delivery, _, err = raw.Get("q", true)
		return err
	})
	check(t, err)
	got, err := upstream.FromDelivery(&delivery)
	if check(t, err); !bytes.Equal(got.Wire(), sent.Wire()) {
		t.Errorf("got %+v", delivery.Headers)
	}
}

func TestTLSIsVerifiedInBothDirections(t *testing.T) {
	own, client := certtest.New(t, "server"), certtest.New(t, "client")
	server := servertest.StartWith(t, postern.Config{
		AMQP: []string{"tls://127.0.0.1:0"},
		TLS:  postern.TLS{CertFile: own.CertFile, KeyFile: own.KeyFile, ClientCAFile: client.CertFile, RequireClientCert: true},
	})
	url := "amqps" + server.AMQPAddresses()[0][len("tls"):] + "?"
	trust, identity := "cacertfile="+own.CertFile, "&certfile="+client.CertFile+"&keyfile="+client.KeyFile
	for query, want := range map[string]error{
		trust + identity: nil,
		trust:            pool.ErrUnavailable,
		identity:         pool.ErrUnavailable,
		trust + identity + "&server_name_indication=other.example": pool.ErrUnavailable,
	} {
		if _, err := dial(t, url+query); !errors.Is(err, want) {
			t.Errorf("%s: %v", query, err)
		}
	}
}
