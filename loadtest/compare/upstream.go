//go:build linux

package main

// posternUpstream is Postern as a stateless gateway before RabbitMQ.
var posternUpstream = contender{name: "postern", server: &server{start: startPosternUpstream}, http: true}

func startPosternUpstream(l *lab) (*endpoints, error) {
	broker, err := l.ensure(rabbitMQServer)
	if err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	pid, err := l.launch("cmd/postern", addresses, "serve", "--http", addresses[0], "--upstream", broker.amqp)
	return &endpoints{http: "http://" + addresses[0], amqp: broker.amqp, pids: append([]int{pid}, broker.pids...)}, err
}
