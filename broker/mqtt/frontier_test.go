package mqtt_test

import (
	"fmt"
	"testing"
	"time"

	"postern/broker/mqtt"
)

// A client that is quicker than the disk has a lead, which a crash leaves in
// doubt. It lasts only while the client keeps its pace.
func TestLeadOfAQuickClient(t *testing.T) {
	const (
		backlog, taken = 200, 100
		perInterval    = 50
		window         = 2
	)
	for _, c := range []struct {
		end     string
		inDoubt int
	}{
		{"crash", perInterval}, {"wait 200ms; crash", 0}, {"s drops; crash", 0}, {"restart", 0},
	} {
		t.Run(c.end, func(t *testing.T) {
			withServer(t, 5, mqtt.Config{}, func(f *fixture) {
				f.run("s connects keep; s subscribes t 1; s drops; p connects")
				for range backlog {
					f.run("p publishes t x qos=1")
				}
				f.step("s", []string{"resumes", "keep", fmt.Sprint("receive=", window)})
				for id := 1; id <= taken+window; id++ {
					if f.expect("s", "PUBLISH", "t", "x", "qos=1", fmt.Sprint("id=", id)); id <= taken {
						f.step("s>", []string{"PUBACK", fmt.Sprint("id=", id)})
						f.wait(2 * time.Millisecond)
					}
				}
				f.run(c.end)
				f.step("s", []string{"resumes", "keep"})
				for packet := f.clients["s"].next(); packet != nil; packet = f.clients["s"].next() {
					id, duplicate := int(packet[6]), packet[0]&8 != 0
					if sent := id <= taken+window; sent != duplicate && (sent || id > taken+window+c.inDoubt) {
						t.Errorf("%d has DUP %t", id, duplicate)
					}
					if id == backlog {
						return
					}
				}
				t.Error("the backlog did not come")
			})
		})
	}
}

func TestFrontierOfADeletedQueue(t *testing.T) {
	withServer(t, 5, mqtt.Config{}, func(f *fixture) {
		f.run(`s connects keep; s subscribes t 1; p connects; p publishes t 1 qos=1; p publishes t 2 qos=1
			s< PUBLISH t 1 qos=1 id=1; s< PUBLISH t 2 qos=1 id=2; s drops`)
		_, ch := f.channel()
		_, err := ch.DeleteQueue("mqtt-subscription-sqos1", false, false)
		f.must(err)
		f.run(`s resumes keep receive=1; p publishes t 3 qos=1; p publishes t 4 qos=1; s< PUBLISH t 3 qos=1 id=1; crash
			s resumes keep; s< PUBLISH t 3 qos=1 id=1 dup; s< PUBLISH t 4 qos=1 id=2`)
	})
}
