package postern_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"postern"
)

// A message goes in over HTTP and comes out over AMQP, both on free ports.
func Example() {
	dir := must(os.MkdirTemp("", "postern"))
	defer os.RemoveAll(dir)

	server := must(postern.Start(postern.Config{
		HTTP:    []string{"127.0.0.1:0"},
		AMQP:    []string{"127.0.0.1:0"},
		DataDir: dir,
	}))
	defer server.Close()

	url := "http://guest:guest@" + server.HTTPAddresses()[0] + "/-/-/hello?declare=true"
	response, err := http.Post(url, "text/plain", strings.NewReader("hi"))
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	fmt.Println(response.Status)

	connection := must(amqp.Dial("amqp://guest:guest@" + server.AMQPAddresses()[0]))
	defer connection.Close()
	deliveries := must(must(connection.Channel()).Consume("hello", "", true, false, false, false, nil))
	fmt.Println(string((<-deliveries).Body))

	// Output:
	// 204 No Content
	// hi
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
