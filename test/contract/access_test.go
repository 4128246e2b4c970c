package contract

import (
	"fmt"
	"os"
	"testing"

	"postern"
	"postern/broker/auth"
)

func as(login string) request { return request{login: login, content: "x"} }

func TestEveryRequestsPasswordIsChecked(t *testing.T) {
	f := start(t)
	f.addUser("ann", "a:b:ü", "/")
	f.addUser("bob", "secret", "/")
	c := f.connect(t)
	for _, step := range []struct {
		login  string
		status int
	}{
		{"ann:a:b:ü", 204}, {"ann:a:b", 401}, {"ann:", 401}, {"none", 401}, {"ann", 401}, {"ann:a:b:ü", 204},
		{"bob:wrong", 401}, {"bob:secret", 204}, {"bob:a:b:ü", 401}, {"nobody:secret", 401},
	} {
		c.send(t, as(step.login)).want(t, step.status, "")
		f.send(t, as(step.login)).want(t, step.status, "")
	}
	c.send(t, request{login: "none", headers: []string{"Authorization: Bearer x"}}).want(t, 401, "Basic")
	c.send(t, request{login: "bob:wrong", path: "/missing/-/q"}).want(t, 401, "bad-login")
}

func TestChangesOfAccessTakeEffect(t *testing.T) {
	f := startWith(t, quickRecheck())
	f.addUser("ann", "old", "/")
	c := f.connect(t)
	c.send(t, as("ann:old")).want(t, 204, "")
	c.send(t, as("ann:new")).want(t, 401, "")

	check(f.PutUser(auth.NewUser("ann", "new")))
	f.awaitRecheck(t)
	c.send(t, as("ann:old")).want(t, 401, "")
	c.send(t, as("ann:new")).want(t, 204, "")

	check(f.PutPermission(auth.Permission{User: "ann", VHost: "/", Write: "^amq.default$"}))
	f.awaitRecheck(t)
	c.send(t, request{login: "ann:new", query: "declare=1", content: "x"}).want(t, 204, "")
	c.send(t, request{login: "ann:new", path: "/-/-/other", query: "declare=1", content: "x"}).want(t, 403, "configure")

	check(f.PutPermission(auth.Permission{User: "ann", VHost: "/"}))
	f.awaitRecheck(t)
	c.send(t, as("ann:new")).want(t, 403, "write")

	check(f.DeleteUser("ann"))
	f.awaitRecheck(t)
	c.send(t, as("ann:new")).want(t, 401, "")
}

func TestGuessingIsThrottledButAVerifiedPasswordIsNot(t *testing.T) {
	f := start(t)
	f.addUser("ann", "secret", "/")
	f.publish(t, as("ann:secret"))
	c := f.connect(t)
	for guess := 0; c.send(t, as(fmt.Sprint("ann:", guess))).status != 429; guess++ {
		if guess == 200 {
			t.Fatal("guessing was not throttled")
		}
	}
	f.addUser("bob", "secret", "/")
	f.publish(t, as("ann:secret"))
	f.publish(t, as("bob:secret"))
}

func TestOnlyLocalClientsGetGuestAndStats(t *testing.T) {
	f := startWith(t, postern.Config{AllowedOrigins: []string{"https://app.example"}})
	f.addUser("ann", "secret", "/")
	c := f.connect(t)
	for _, r := range []request{
		{headers: []string{"X-Forwarded-For: 192.0.2.1"}},
		{headers: []string{"Forwarded: for=192.0.2.1"}},
		{headers: []string{"X-Real-IP: 192.0.2.1"}},
		{headers: []string{"Origin: https://app.example"}},
		{host: "rebound.example"},
	} {
		c.send(t, as("guest:guest")).want(t, 204, "") // so that there is a pool to ride on
		r.content = "x"
		c.send(t, r).want(t, 401, "guest")
		r.login = "ann:secret"
		c.send(t, r).want(t, 204, "")
		r.method, r.path = "GET", "/stats"
		c.send(t, r).want(t, 403, "local-only")
	}
}

func TestAUnixSocketIsLocal(t *testing.T) {
	directory := must(os.MkdirTemp("", "postern")) // t.TempDir can be too long for a socket
	t.Cleanup(func() { os.RemoveAll(directory) })
	f := startWith(t, postern.Config{HTTP: []string{"unix:" + directory + "/http"}})
	f.publish(t, as("guest:guest"))
	f.send(t, request{method: "GET", path: "/stats"}).want(t, 200, "")
}

func TestCrossSiteRequests(t *testing.T) {
	f := startWith(t, postern.Config{AllowedOrigins: []string{"https://app.example"}})
	f.addUser("ann", "secret", "/")
	from := func(headers ...string) request { return request{login: "ann:secret", headers: headers, content: "x"} }
	f.refuse(t, from("Origin: https://other.example"), 403, "cross-site")
	f.refuse(t, from("Origin: null"), 403, "cross-site")
	f.refuse(t, from("Sec-Fetch-Site: cross-site"), 403, "cross-site")
	f.refuse(t, from("Origin: http://localhost:3000", "Sec-Fetch-Site: same-site"), 403, "cross-site")
	f.publish(t, from("Origin: https://app.example", "Sec-Fetch-Site: cross-site"))
	f.publish(t, from("Origin: http://localhost", "Sec-Fetch-Site: same-origin"))
	f.publish(t, from("Sec-Fetch-Mode: cors")) // as Node's fetch sends
}
