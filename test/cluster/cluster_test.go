//go:build integration

package cluster

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"postern/gateway"
	"postern/internal/rabbittest"
)

// longestRequest is the wait for a login and then that for a confirm.
const longestRequest = 5*time.Second + gateway.DefaultConfirmTimeout

func TestTwoGatewaysBeforeThreeNodes(t *testing.T) {
	startCluster(t)
	gateways := startGateways(t)
	t.Run("a third of the requests are bad", func(t *testing.T) { testBadRequests(t, gateways) })
	t.Run("the cluster fails", func(t *testing.T) { testFaults(t, gateways) })
}

func testBadRequests(t *testing.T, gateways []string) {
	const callers, each = 24, 150
	type kind struct {
		path, password string
		status         int
	}
	good := kind{"/-/-/" + queue, password, 204}
	bad := []kind{
		{"/-/missing/" + queue, password, 404},
		{"/-/-/missing", password, 422},
		{good.path, "wrong", 401},
		{good.path + "?headers[a]=" + strings.Repeat("x", 70_000), password, 413},
		{good.path + "?user_id=other", password, 400},
	}
	kindOf := func(number int) kind {
		if number%3 == 0 {
			return bad[number/3%len(bad)]
		}
		return good
	}
	var running sync.WaitGroup
	for caller := range callers {
		running.Go(func() {
			for number := caller * each; number < (caller+1)*each; number++ {
				k := kindOf(number)
				if got := post(gateways[caller%2]+k.path, users[caller%3], k.password, strconv.Itoa(number)); got != k.status {
					t.Errorf("%.40s got %d, want %d", k.path, got, k.status)
					return
				}
			}
		})
	}
	running.Wait()
	copies := drain(t)
	for number := range callers * each {
		if got := copies[strconv.Itoa(number)]; got > 1 || (got == 1) != (kindOf(number) == good) {
			t.Fatalf("the queue has %d of request %d, which got %d", got, number, kindOf(number).status)
		}
	}
}

func testFaults(t *testing.T, gateways []string) {
	l := startLoad(t, gateways)
	l.awaitOnly(t, 204)
	var reports []func()
	step := func(name string, status int, fault func()) {
		from := time.Now()
		fault()
		l.awaitOnly(t, status)
		ready := map[int]int{204: http.StatusOK, 503: http.StatusServiceUnavailable}[status]
		await(t, "/readyz to agree", func() bool { return allAnswer(gateways, "/readyz", ready) })
		to := time.Now()
		reports = append(reports, func() { l.report(t, name, from, to) })
	}
	setWatermark := func(node rabbittest.Node, fraction string) {
		run(t, node, "ctl", "set_vm_memory_high_watermark", fraction)
	}

	victim := leader(t)
	step("the leader is killed", 204, func() { run(t, victim, "kill") })
	step("it is restarted", 204, func() { run(t, victim, "start") })
	victim = leader(t)
	step("the leader is frozen", 204, func() { signal(t, victim, syscall.SIGSTOP) })
	step("it is thawed", 204, func() { signal(t, victim, syscall.SIGCONT) })
	step("a memory alarm is raised", 503, func() { setWatermark(victim, "0") })
	step("it is lifted", 204, func() { setWatermark(victim, "0.6") })

	l.stop()
	for _, report := range reports {
		report()
	}
	copies := drain(t)
	for number, r := range l.requests {
		got, took := copies[strconv.Itoa(number)], r.answered.Sub(r.sent)
		possible := map[int]bool{204: got == 1, 503: got == 0, 504: got <= 1, 507: got <= 1}[r.status]
		if !possible || took > longestRequest+time.Second {
			t.Fatalf("request %d got %d after %v, and the queue has %d of it", number, r.status, took, got)
		}
	}
}
