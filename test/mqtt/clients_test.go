//go:build integration

package mqtt_test

import (
	"context"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"postern"
	"postern/internal/servertest"
)

func startServer(t *testing.T) (host, port string) {
	host, port, err := net.SplitHostPort(servertest.StartWith(t, postern.Config{MQTT: []string{"127.0.0.1:0"}}).MQTTAddresses()[0])
	check(t, err)
	return host, port
}

func run(t *testing.T, program string, arguments ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	output, err := exec.CommandContext(ctx, program, arguments...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, arguments, err, output)
	}
	return string(output)
}

func TestMosquitto(t *testing.T) {
	for _, version := range []string{"31", "311", "5"} {
		t.Run(version, func(t *testing.T) {
			host, port := startServer(t)
			mosquitto := func(verb, arguments, want string) {
				t.Helper()
				if got := run(t, "mosquitto_"+verb, slices.Concat([]string{"-h", host, "-p", port, "-V", version}, strings.Fields(arguments))...); got != want {
					t.Errorf("mosquitto_%s %s printed\n%swant\n%s", verb, arguments, got, want)
				}
			}
			mosquitto("sub", "-c -i away -q 2 -t v1.0/# -E", "")
			mosquitto("pub", "-q 1 -t v1.0/a -m one", "")
			mosquitto("pub", "-q 1 -t v1/0/a -m other", "")
			mosquitto("pub", "-q 2 -t v1.0/b -m two -r -u /:guest -P guest", "")
			mosquitto("sub", "-c -i away -q 2 -t elsewhere -C 2 -F %t,%p,%q,%r", "v1.0/a,one,1,0\nv1.0/b,two,2,0\n")
			mosquitto("sub", "-t +/b -C 1 -F %t,%p,%q,%r", "v1.0/b,two,0,1\n")
			if version == "5" {
				mosquitto("pub", "-q 1 -r -t p -m x -D publish content-type a/b -D publish response-topic r/s -D publish correlation-data 42 "+
					"-D publish payload-format-indicator 1 -D publish user-property k v -D publish user-property k w", "")
				mosquitto("sub", "-t p -C 1 -D subscribe subscription-identifier 9 -F %C,%R,%D,%F,%P,%S", "a/b,r/s,42,1,k:v k:w,9\n")
			}
		})
	}
}

func TestPaho(t *testing.T) {
	for _, level := range []string{"3", "4", "5"} {
		t.Run("level="+level, func(t *testing.T) {
			host, port := startServer(t)
			run(t, "/usr/bin/python3", "testdata/paho_client.py", host, port, level)
		})
	}
}
