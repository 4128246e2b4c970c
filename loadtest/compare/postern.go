//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"postern/internal/listen/certtest"
	"postern/loadtest"
)

// logins is how many users Postern has besides guest.
const logins = 100

func startPostern(l *lab) (*endpoints, error) {
	addresses, err := freeAddresses(6)
	if err != nil {
		return nil, err
	}
	gateway, broker, mqtt, stomp, secureGateway, secureBroker := addresses[0], addresses[1], addresses[2], addresses[3], addresses[4], addresses[5]
	socket, users := filepath.Join(l.scratch, "http"), filepath.Join(l.scratch, "users.json")
	certificate, err := certtest.Write(l.scratch, "postern")
	// The generator trusts the system's authorities, which Go finds by this variable.
	if err := errors.Join(err, os.Setenv("SSL_CERT_FILE", certificate.CertFile), writeUsers(users)); err != nil {
		return nil, err
	}
	pid, err := l.launch("cmd/postern", addresses[:4], "serve", "--management", "off", "--data-dir", filepath.Join(l.scratch, "postern-data"),
		"--http", "unix:"+socket, "--http", gateway, "--http", "tls://"+secureGateway, "--amqp", broker, "--amqp", "tls://"+secureBroker,
		"--mqtt", mqtt, "--stomp", stomp, "--tls-cert", certificate.CertFile, "--tls-key", certificate.KeyFile, "--definitions", users)
	return &endpoints{
		http: "http://" + gateway, https: "https://" + secureGateway, socket: socket, amqp: "amqp://" + broker, amqps: "amqps://" + secureBroker,
		mqtt: "mqtt://guest:guest@" + mqtt, stomp: stomp, pids: []int{pid},
	}, err
}

func writeUsers(path string) error {
	names := []string{"guest"}
	for i := range logins {
		names = append(names, loadtest.Login(i))
	}
	definitions := map[string][]map[string]string{"vhosts": {{"name": "/"}}}
	for _, name := range names {
		definitions["users"] = append(definitions["users"], map[string]string{"name": name, "password": "guest", "tags": ""})
		definitions["permissions"] = append(definitions["permissions"],
			map[string]string{"user": name, "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"})
	}
	content, err := json.Marshal(definitions)
	return errors.Join(err, os.WriteFile(path, content, 0o600))
}
