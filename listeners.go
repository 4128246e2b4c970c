package postern

import (
	"errors"
	"fmt"
	"slices"

	"postern/api/management"
	"postern/internal/listen"
)

// A listener is one socket. It still knows its address when it is closed.
type listener struct {
	listen.Listener
	service *service
	options listen.Options
}

func (l listener) stoppedBy(err error) error {
	return fmt.Errorf("stopped serving %s: %w", l.Address, err)
}

type listeners []listener

// openListeners returns what it has opened for the caller to close, even with an error.
func openListeners(config *Config) (opened listeners, err error) {
	options := listen.Options{Logger: config.Logger}
	if options.TrustedProxies, err = listen.ParseProxies(config.TrustedProxies); err != nil {
		return nil, fmt.Errorf("--trusted-proxy: %w", err)
	}
	if options.Certificates, err = listen.LoadCertificates(config.TLS, config.Logger); err != nil {
		return nil, err
	}
	for i := range services {
		service := &services[i]
		if service.byBroker != nil && config.stateless() {
			continue
		}
		addresses, err := listen.ParseAddresses(service.addresses(config))
		if err != nil {
			return opened, fmt.Errorf("--%s: %w", service.flag, err)
		}
		for _, address := range addresses {
			if err := opened.add(service, address, options); err != nil {
				return opened, err
			}
		}
	}
	// A setting that protects nothing must not look as if it did.
	switch {
	case len(opened) == 0:
		err = errors.New("every listener is off; give --http or --amqp an address")
	case options.Certificates != nil && !opened.any(func(l listener) bool { return l.Address.TLS }):
		err = errors.New("--tls-cert is set, but no address uses it; write one as tls://HOST:PORT")
	case len(options.TrustedProxies) > 0 && !opened.any(func(l listener) bool { return l.Address.Proxy }):
		err = errors.New("--trusted-proxy is set, but no address uses it; write one as proxy://HOST:PORT")
	}
	return opened, err
}

func (all *listeners) add(service *service, address listen.Address, options listen.Options) error {
	if service.http2 {
		options.Protocols = []string{"h2", "http/1.1"}
	}
	sockets, err := listen.Open(address, options)
	if err != nil {
		return fmt.Errorf("--%s: %w", service.flag, err)
	}
	for _, socket := range sockets {
		*all = append(*all, listener{socket, service, options})
	}
	return nil
}

// reopen listens on the same addresses again, so that port 0 stays the port that it became.
func (all listeners) reopen() (opened listeners, err error) {
	for _, l := range all {
		if err := opened.add(l.service, l.Address, l.options); err != nil {
			opened.close()
			return nil, err
		}
	}
	return opened, nil
}

func (all listeners) close() {
	for _, l := range all {
		l.Close()
	}
}

func (all listeners) ofBroker() listeners {
	return slices.DeleteFunc(slices.Clone(all), func(l listener) bool { return l.service.byBroker == nil })
}

func (all listeners) any(test func(listener) bool) bool { return slices.ContainsFunc(all, test) }

// local reports whether no other machine can reach any of them.
func (all listeners) local() bool { return !all.any(func(l listener) bool { return !l.Local() }) }

func (all listeners) addresses(flag string) (addresses []string) {
	for _, l := range all {
		if l.service.flag == flag {
			addresses = append(addresses, l.Address.String())
		}
	}
	return addresses
}

// describe returns what the management API shows and checks.
func (all listeners) describe() (described []management.Listener, certificates *listen.Certificates) {
	for _, l := range all {
		protocol := l.service.plain
		if l.Address.TLS {
			protocol, certificates = l.service.secure, l.options.Certificates
		}
		described = append(described, management.Listener{Protocol: protocol, Address: l.Address})
	}
	return described, certificates
}
