package mqtt

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
	"unicode"

	"postern/broker"
	"postern/message"
)

// A shareSet counts the sessions in each shared subscription. That is one
// durable queue, which lasts for as long as it has any.
type shareSet struct {
	sync.Mutex                // guards members; held while a queue is deleted
	members    map[string]int // by queue name
}

// shareQueue names the queue of a group and its filter.
func shareQueue(group, topics string) string {
	const prefix = "mqtt-share-"
	name := prefix + group + "/" + topics
	if len(name) > message.MaxName || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Sprintf("%s%x", prefix, sha256.Sum256([]byte(name)))
	}
	return name
}

func (r *realm) joinShare(queue string) {
	r.shares.Lock()
	defer r.shares.Unlock()
	if r.shares.members == nil {
		r.shares.members = map[string]int{}
	}
	r.shares.members[queue]++
}

func (r *realm) leaveShare(queue string) {
	r.shares.Lock()
	defer r.shares.Unlock()
	if r.shares.members[queue]--; r.shares.members[queue] == 0 {
		delete(r.shares.members, queue)
		r.dropShare(queue)
	}
}

// dropUnusedShares is for those whose sessions all ended with the last run.
func (r *realm) dropUnusedShares() {
	for queue := range r.annex.Group(sharesGroup) {
		if r.shares.members[queue] == 0 {
			r.dropShare(queue)
		}
	}
}

func (r *realm) dropShare(queue string) {
	r.act("delete the queue of a shared MQTT subscription", func(ch *broker.Channel) error {
		if _, err := ch.DeleteQueue(queue, false, false); err != nil {
			return err
		}
		_, err := ch.AckAndSet(nil, []broker.Value{{Group: sharesGroup, Key: queue}}, false)
		return err
	})
}
