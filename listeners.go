package postern

import (
	"errors"
	"fmt"
	"slices"

	"postern/internal/listen"
)

// listeners are all the sockets of a server.
type listeners struct {
	http, amqp, mqtt         []listen.Listener
	stomp, webSTOMP, webMQTT []listen.Listener

	management   []listen.Listener
	certificates *listen.Certificates // nil without TLS
}

// open leaves what it has opened for the caller to close, even on an error.
func (l *listeners) open(config Config) (err error) {
	var options listen.Options
	if options.TrustedProxies, err = listen.ParseProxies(config.TrustedProxies); err != nil {
		return fmt.Errorf("--trusted-proxy: %w", err)
	}
	if options.Certificates, err = listen.LoadCertificates(config.TLS, config.Logger); err != nil {
		return err
	}
	if l.amqp, err = openEach(config.AMQP, options); err != nil {
		return fmt.Errorf("--amqp: %w", err)
	}
	if l.mqtt, err = openEach(config.MQTT, options); err != nil {
		return fmt.Errorf("--mqtt: %w", err)
	}
	if l.stomp, err = openEach(config.STOMP, options); err != nil {
		return fmt.Errorf("--stomp: %w", err)
	}
	if l.webSTOMP, err = openEach(config.WebSTOMP, options); err != nil {
		return fmt.Errorf("--web-stomp: %w", err)
	}
	if l.webMQTT, err = openEach(config.WebMQTT, options); err != nil {
		return fmt.Errorf("--web-mqtt: %w", err)
	}
	options.Protocols = []string{"h2", "http/1.1"}
	if l.http, err = openEach(config.HTTP, options); err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	if l.management, err = openEach(config.Management, options); err != nil {
		return fmt.Errorf("--management: %w", err)
	}
	l.certificates = options.Certificates
	// A setting that protects nothing must not look as if it did.
	switch {
	case len(l.all()) == 0:
		return errors.New("every listener is off; give --http or --amqp an address")
	case options.Certificates != nil && !l.any(func(each listen.Listener) bool { return each.Address.TLS }):
		return errors.New("--tls-cert is set, but no address uses it; write one as tls://HOST:PORT")
	case len(options.TrustedProxies) > 0 && !l.any(func(each listen.Listener) bool { return each.Address.Proxy }):
		return errors.New("--trusted-proxy is set, but no address uses it; write one as proxy://HOST:PORT")
	}
	return nil
}

func openEach(texts []string, options listen.Options) (opened []listen.Listener, err error) {
	addresses, err := listen.ParseAddresses(texts)
	if err != nil {
		return nil, err
	}
	for _, address := range addresses {
		more, err := listen.Open(address, options)
		if err != nil {
			return opened, err
		}
		opened = append(opened, more...)
	}
	return opened, nil
}

func (l *listeners) all() []listen.Listener {
	return slices.Concat(l.http, l.management, l.amqp, l.mqtt, l.stomp, l.webSTOMP, l.webMQTT)
}

func (l *listeners) any(test func(listen.Listener) bool) bool {
	return slices.ContainsFunc(l.all(), test)
}

// local reports whether no other machine can reach any of them.
func (l *listeners) local() bool {
	return !l.any(func(each listen.Listener) bool { return !each.Local() })
}

func (l *listeners) close() {
	for _, each := range l.all() {
		each.Close()
	}
}

func addressesOf(listeners []listen.Listener) []string {
	addresses := make([]string, len(listeners))
	for i, each := range listeners {
		addresses[i] = each.Address.String()
	}
	return addresses
}
