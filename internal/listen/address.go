package listen

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// Off stands in a list of addresses for no listener.
const Off = "off"

// An Address says where and how to listen. It is written
//
//	[tls:// | proxy:// | proxy+tls://] (HOST:PORT | unix:PATH)
type Address struct {
	Network  string // "tcp" or "unix"
	Location string // HOST:PORT or PATH
	TLS      bool
	Proxy    bool // trusted proxies send a PROXY protocol header first
}

// ParseAddresses parses a list of addresses, or [Off] alone.
func ParseAddresses(texts []string) ([]Address, error) {
	if len(texts) == 1 && texts[0] == Off {
		return nil, nil
	}
	addresses := make([]Address, len(texts))
	for i, text := range texts {
		if err := addresses[i].parse(text); err != nil {
			return nil, fmt.Errorf("bad address %q: %w", text, err)
		}
	}
	return addresses, nil
}

func (a *Address) parse(text string) error {
	if text == Off {
		return errors.New("it cannot stand beside other addresses")
	}
	if scheme, rest, found := strings.Cut(text, "://"); found && !strings.HasPrefix(text, "unix:") {
		a.TLS = scheme == "tls" || scheme == "proxy+tls"
		a.Proxy = scheme == "proxy" || scheme == "proxy+tls"
		if !a.TLS && !a.Proxy {
			return errors.New("write HOST:PORT, with nothing before it or with tls://, proxy:// or proxy+tls://")
		}
		text = rest
	}
	if path, found := strings.CutPrefix(text, "unix:"); found {
		a.Network, a.Location = "unix", path
		switch {
		case path == "":
			return errors.New("the socket's path is missing, as in unix:/run/postern/http.sock")
		case a.Proxy:
			return errors.New("the PROXY protocol needs HOST:PORT, since proxies are trusted by their IP address")
		}
		return nil
	}
	a.Network, a.Location = "tcp", text
	_, port, err := net.SplitHostPort(text)
	if err != nil {
		return errors.New("write HOST:PORT (127.0.0.1:8000, [::1]:8000, or :8000 for every interface), unix:PATH or off")
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return errors.New("the port must be a number from 0 to 65535")
	}
	return nil
}

// String returns the address as it is written.
func (a Address) String() string {
	text := a.Location
	if a.Network == "unix" {
		text = "unix:" + text
	}
	switch {
	case a.Proxy && a.TLS:
		return "proxy+tls://" + text
	case a.Proxy:
		return "proxy://" + text
	case a.TLS:
		return "tls://" + text
	}
	return text
}
