package contract

import (
	"testing"

	"postern"
	"postern/broker"
	"postern/broker/auth"
	"postern/internal/servertest"
)

// A deployment is a gateway and the broker behind it, where guest may use the vhost "/".
type deployment struct {
	httpAddress string
	amqpURL     string
	administrator
}

// An administrator changes the broker's vhosts and users.
type administrator interface {
	PutVHost(broker.VHostSpec) error
	PutUser(auth.User) error
	DeleteUser(name string) error
	PutPermission(auth.Permission) error
}

func deployBundled(t *testing.T, config postern.Config) deployment {
	server := servertest.StartWith(t, config)
	return deployment{server.HTTPAddresses()[0], server.AMQPURL, server.Broker()}
}
