package client

import (
	"math"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestAnyMessageCanBeWrittenAsJSON(t *testing.T) {
	var out strings.Builder
	err := writeJSON(&out, &amqp.Delivery{
		Body:      []byte{0xff},
		Timestamp: time.Unix(1700000000000, 0), // milliseconds by mistake: a year of five digits
		Headers:   amqp.Table{"a": []any{math.NaN(), float32(1.1), amqp.Table{"b": float32(math.Inf(1))}}},
	})
	want := `{"exchange":"","routing_key":"","headers":{"a":["NaN",1.1,{"b":"+Inf"}]},"timestamp":1700000000000,"body_base64":"/w=="}` + "\n"
	if out.String() != want {
		t.Errorf("got %s, %v", &out, err)
	}
}
