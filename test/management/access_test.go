package management

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/routers"

	"postern"
	"postern/api/management"
	"postern/internal/servertest"
	"postern/internal/throttle"
)

// furnish gives the vhost one of everything, each named $V.
func (c client) furnish() {
	c.want(201, "PUT queues/$V/$V", "{}")
	c.want(201, "PUT exchanges/$V/$V", `{"type":"fanout"}`)
	c.want(201, "POST bindings/$V/e/$V/q/$V", "{}")
	c.want(201, "POST bindings/$V/e/$V/e/$V", "{}")
	c.want(201, "PUT policies/$V/$V", `{"pattern":"^$","definition":{"max-length":1}}`)
	c.want(201, "PUT operator-policies/$V/$V", `{"pattern":"^$","definition":{"max-length":1}}`)
	c.want(204, "PUT vhost-limits/$V/max-queues", `{"value":99}`)
	c.want(201, "PUT parameters/shovel/$V/$V", `{"value":{"src-uri":"amqp:///$V","src-queue":"from","dest-uri":"amqp:///$V","dest-queue":"to"}}`)
	c.publish("$V", "", "{}", "m")
	eventually(c.t, "the shovel", func() bool { return strings.Contains(c.get("shovels/$V").body, `"state":"running"`) })
}

// requestFor aims a route at what furnish made, and at this user.
func requestFor(route *routers.Route, user string) string {
	return route.Method + " " + strings.NewReplacer(
		"{vhost}", "$V", "{name}", "$V", "{source}", "$V", "{destination}", "$V", "{exchange}", "$V", "{properties_key}", "~",
		"{user}", user, "{component}", "shovel", "{port}", "1", "{protocols}", "amqp", "{within}", "1", "{unit}", "days",
	).Replace(route.Path)
}

// anyBody would change something on nearly every route that takes a body.
const anyBody = `{"name":"n","value":1,"tags":"x","users":["guest"],"configure":"x","write":"x","read":"x","exchange":"x","pattern":"x",
	"definition":{"max-length":2},"routing_key":"k","payload":"p","payload_encoding":"string","properties":{},"description":"d",
	"ackmode":"ack_requeue_false","count":1,"encoding":"auto","queues":[{"name":"new"}]}`

func (c client) state() string {
	return c.get("definitions").body + c.get("queues?columns=name,messages").body + c.get("connections?columns=name").body
}

var tagsThatPass = map[string][]string{
	"management":    {"management", "policymaker", "monitoring", "administrator"},
	"observer":      {"management", "policymaker", "monitoring", "administrator"},
	"policymaker":   {"policymaker", "administrator"},
	"monitoring":    {"monitoring", "administrator"},
	"administrator": {"administrator"},
}

func passes(route *routers.Route, tag string, permitted bool) bool {
	role := route.Operation.Extensions["x-role"].(string)
	seesAll := tag == "administrator" || tag == "monitoring" && (role == "observer" || role == "monitoring")
	return role == "anybody" || slices.Contains(tagsThatPass[role], tag) && (permitted || seesAll || !strings.Contains(route.Path, "{vhost}"))
}

func TestEveryRouteRefusesTheWrongTagOrVHost(t *testing.T) {
	c := start(t)
	c.furnish()
	for _, tag := range []string{"", "impersonator", "management", "policymaker", "monitoring"} {
		for pattern, permitted := range map[string]bool{"": false, ".*": true} {
			user := c.newUser(fmt.Sprint(tag, permitted), tag, pattern)
			before := c.state()
			for _, route := range operations() {
				if request := requestFor(route, user.user); !passes(route, tag, permitted) {
					user.want(401, request, anyBody).has(`{"error":"not_authorised"}`)
					c.as("", "").want(401, request, anyBody).has(`{"error":"not_authorized"}`)
				} else if route.Method == http.MethodGet {
					if a := user.call(request, ""); a.status == 401 || !permitted && tag != "monitoring" && leaks(a) {
						t.Errorf("%s as %s: %d %s", request, user.user, a.status, a.body)
					}
				}
			}
			if after := c.state(); after != before {
				t.Fatalf("as %s, refused requests changed\n%s\nto\n%s", user.user, before, after)
			}
		}
	}
}

func leaks(a answer) bool { return strings.Contains(a.body, `"`+a.vhost+`"`) }

func TestAnAdministratorCanReadEveryRoute(t *testing.T) {
	c := start(t)
	c.furnish()
	c.dial("listed")
	for _, route := range operations() {
		if route.Method == http.MethodGet {
			if a := c.call(requestFor(route, "guest"), ""); a.status != 200 && a.status != 404 && a.status != 503 {
				t.Errorf("%s: %d %s", a.request, a.status, a.body)
			}
		}
	}
}

func TestACrossSiteRequestChangesNothing(t *testing.T) {
	c := start(t)
	c.furnish()
	c.dial("stays")
	session := c.logIn()
	before := c.state()
	for _, route := range operations() {
		for name, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "http://localhost:1"} {
			for _, victim := range []client{c, session} {
				a := victim.with(name, value).call(requestFor(route, "guest"), anyBody)
				if route.Method != http.MethodGet && a.status != 403 || a.header.Get("Access-Control-Allow-Origin") != "" {
					t.Errorf("%s: %d %s", a.request, a.status, a.body)
				}
			}
		}
	}
	if after := session.state(); after != before {
		t.Errorf("it changed from\n%s\nto\n%s", before, after)
	}
}

func (c client) logIn() client {
	c.t.Helper()
	a := c.as("", "").want(200, "POST login", fmt.Sprintf(`{"username":%q,"password":%q}`, c.user, c.password)).has(`{"name":"` + c.user + `"}`)
	cookie := must(http.ParseSetCookie(a.header.Get("Set-Cookie")))
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || cookie.MaxAge <= 0 {
		c.t.Errorf("the cookie is %v", cookie)
	}
	return c.as("", "").with("Cookie", cookie.Name+"="+cookie.Value)
}

func TestASessionEnds(t *testing.T) {
	c := start(t)
	for name, end := range map[string]func(session client){
		"logout":   func(session client) { session.want(204, "POST logout", "") },
		"password": func(client) { c.want(204, "PUT users/$V-password", `{"password":"new","tags":"management"}`) },
		"import": func(client) {
			c.want(204, "POST definitions", `{"users":[{"name":"$V-import","password":"new","tags":"management"}]}`)
		},
		"tags": func(client) { c.want(204, "PUT users/$V-tags", c.sameHash("$V-tags", "")) },
		"deletion": func(client) {
			again := c.sameHash("$V-deletion", "management")
			c.want(204, "DELETE users/$V-deletion", "")
			c.want(201, "PUT users/$V-deletion", again)
		},
	} {
		session := c.newUser(name, "management", ".*").logIn()
		session.with("Sec-Fetch-Site", "same-origin").want(201, "PUT queues/$V/"+name, "")
		end(session)
		session.want(401, "GET whoami", "")
	}
	c.newUser("untagged", "", ".*")
	c.as("", "").want(401, "POST login", `{"username":"$V-untagged","password":"secret"}`).says("Not management user")
}

func (c client) sameHash(user, tags string) string {
	return fmt.Sprintf(`{"password_hash":%q,"tags":%q}`, c.get("users/"+user).at("password_hash"), tags)
}

func TestOnlyOthersThanTheDashboardAreChallenged(t *testing.T) {
	nobody := start(t).as("", "")
	expect(t, nobody.want(401, "GET overview", "").header.Get("WWW-Authenticate"), `Basic realm="Postern management"`)
	expect(t, nobody.with("X-Postern-Dashboard", "1").want(401, "GET overview", "").header.Get("WWW-Authenticate"), "")
}

func TestGuestIsForLocalClients(t *testing.T) {
	c := start(t)
	for _, local := range []client{c, c.logIn()} {
		local.with("X-Forwarded-For", "192.0.2.1").want(401, "GET whoami", "")
	}
	c.with("Host", "rebound.example").want(401, "GET whoami", "").says("local clients")

	// A proxy's listener counts as reachable from elsewhere.
	behindProxy := servertest.StartWith(t, postern.Config{
		Management: []string{"127.0.0.1:0", "proxy://127.0.0.1:0"}, TrustedProxies: []string{"127.0.0.1"},
	})
	c.url = behindProxy.ManagementURL
	c.want(401, "GET whoami", "")
}

func TestGuessingIsThrottled(t *testing.T) {
	c := start(t)
	c.get("whoami")
	status := 401
	for i := 0; status == 401 && i < 10*throttle.Burst; i++ {
		status = c.as("", "").call("POST login", fmt.Sprintf(`{"username":"guest","password":"guess %d"}`, i)).status
	}
	expect(t, status, 429)
	c.get("whoami")
}

func TestConnectionsAreTheirUsersOwn(t *testing.T) {
	c := start(t)
	owner, other, monitor := c.newUser("owner", "management", ".*"), c.newUser("other", "management", ".*"), c.newUser("monitor", "monitoring", "")
	owner.dial("owned")
	name := strings.ReplaceAll(owner.get("connections").has(`[{"user_provided_name":"owned"}]`).at("0.name").(string), " ", "%20")
	other.get("connections").has("[]")
	other.get("vhosts/$V/channels").has("[]")
	other.get("overview").has(`{"object_totals":{"connections":0},"listeners":[]}`)
	for _, path := range []string{"connections/" + name, "connections/" + name + "/channels", "channels/" + name + "%20(1)", "connections/username/$V-owner"} {
		other.want(401, "GET "+path, "")
		monitor.get(path)
	}
	for _, path := range []string{"connections/" + name, "connections/username/$V-owner"} {
		monitor.want(401, "DELETE "+path, "")
	}
	other.want(401, "GET user-limits/$V-owner", "")
	owner.want(204, "DELETE connections/username/$V-owner", "")
	c.get("connections").has("[]")
}

func TestTheTrustedHandlerNeedsNoLogin(t *testing.T) {
	c := start(t)
	api := management.NewServer(management.Options{
		Broker: c.server.Broker(), Shovels: c.server.Shovels(),
		Dashboard: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }),
	})
	socket := httptest.NewServer(api.Trusted())
	defer socket.Close()
	owner := c.as("", "")
	owner.url = socket.URL
	owner.want(201, "PUT vhosts/new", "")
	owner.get("vhosts/new/permissions").has("[]")
	owner.want(201, "PUT queues/new/q", "")
	owner.want(204, "PUT users/guest", `{"password":"reset","tags":"administrator"}`)
	c.as("guest", "reset").get("queues/new").has(`[{"name":"q"}]`)

	page := httptest.NewRecorder()
	api.Trusted().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/apiary", nil))
	expect(t, page.Code, http.StatusTeapot)
}
