package store

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"postern/message"
)

// operate does one random thing to both the store and the model.
func (sim *simulation) operate() {
	names := slices.Sorted(maps.Keys(sim.lanes))
	n := sim.random.IntN(300)
	if len(names) == 0 || n < 3 && len(names) < 5 {
		sim.createLane()
		return
	}
	name := names[sim.random.IntN(len(names))]
	lane, want := sim.lanes[name], sim.model.lanes[name]
	switch {
	case n < 100:
		sim.enqueue(names)
	case n < 190:
		sim.take(name)
	case n < 260:
		sim.settle(name)
	case n < 280:
		if m := sim.pickTaken(want); m != nil {
			sim.check(lane.Fetch(m.ref), m)
			lane.Return(m.ref)
			m.taken = false
		}
	case n < 286:
		sim.browse(lane, want)
	case n < 297:
		sim.changeValue()
	case n < 299:
		if got, count := lane.Purge(), want.ready().count; got != int(count) {
			sim.t.Fatalf("purged %d of %s, want %d", got, name, count)
		}
		want.messages = slices.DeleteFunc(want.messages, func(m modelMessage) bool { return !m.taken })
	default:
		lane.Drop()
		delete(sim.lanes, name)
		delete(sim.model.lanes, name)
	}
}

func (sim *simulation) createLane() {
	sim.names++
	name, durable := fmt.Sprint("lane", sim.names), sim.random.IntN(5) > 0
	sim.lanes[name], sim.model.lanes[name] = sim.store.CreateLane(name, durable), &modelLane{durable: durable}
}

func (sim *simulation) enqueue(names []string) {
	sim.names++
	body := bytes.Repeat(fmt.Append(nil, sim.names, " "), 1+sim.random.IntN(1<<sim.random.IntN(9)))
	m := message.New(message.Parts{RoutingKey: "key", Body: body})
	persistent, at := sim.random.IntN(4) > 0, sim.random.Int64()
	var lanes []*Lane
	for _, i := range sim.random.Perm(len(names))[:1+sim.random.IntN(min(len(names), 2))] {
		want := sim.model.lanes[names[i]]
		want.messages = append(want.messages, modelMessage{message: m, time: at, persistent: persistent && want.durable})
		lanes = append(lanes, sim.lanes[names[i]])
	}
	sim.store.Enqueue(m, at, persistent, lanes...)
}

func (sim *simulation) take(name string) {
	lane, want := sim.lanes[name], sim.model.lanes[name].head()
	head := lane.Head()
	if err := lane.Damage(); err != nil {
		sim.t.Fatalf("%v", err)
	}
	if head == nil {
		if want != nil && len(sim.background) == 0 {
			sim.t.Fatalf("%s has ready messages, but offers none and loads none", name)
		}
		return
	}
	sim.check(head, want)
	want.ref = head.Ref
	if again := lane.Take(head); want.seen && !again {
		sim.t.Fatalf("%s: a message was taken twice, and not marked", name)
	}
	want.taken, want.seen = true, true
}

func (sim *simulation) check(got *Entry, want *modelMessage) {
	if got == nil {
		return // It is on its way from disk.
	}
	if want == nil || !bytes.Equal(got.Message.Wire(), want.message.Wire()) || got.Time != want.time {
		sim.t.Fatalf("got the message %.20q, want %+v", got.Message.Body(), want)
	}
}

func (sim *simulation) pickTaken(lane *modelLane) *modelMessage {
	taken := lane.takenIndexes()
	if len(taken) == 0 {
		return nil
	}
	return &lane.messages[taken[sim.random.IntN(len(taken))*sim.random.IntN(2)]]
}

func (sim *simulation) settle(name string) {
	want := sim.model.lanes[name]
	if m := sim.pickTaken(want); m != nil {
		ref := m.ref
		sim.lanes[name].Settle(ref)
		want.messages = slices.DeleteFunc(want.messages, func(m modelMessage) bool { return m.taken && m.ref == ref })
	}
}

// browse views all the ready messages, and removes a few of them.
func (sim *simulation) browse(lane *Lane, want *modelLane) {
	var entries []Entry
	for view := lane.View(0); view != nil; view = lane.View(view.Next) {
		more, err := view.Read()
		if err != nil {
			return // The disk has stopped.
		}
		entries = append(entries, more...)
	}
	if len(entries) != lane.Len() {
		sim.t.Fatalf("the views show %d of %d ready messages", len(entries), lane.Len())
	}
	var chosen []Ref
	want.messages = slices.DeleteFunc(want.messages, func(m modelMessage) bool {
		if m.taken {
			return false
		}
		entry := entries[0]
		sim.check(&entry, &m)
		if entries = entries[1:]; sim.random.IntN(8) > 0 {
			return false
		}
		chosen = append(chosen, entry.Ref)
		return true
	})
	wereReady := lane.AllReady(chosen)
	if lane.Remove(chosen); !wereReady || len(chosen) > 0 && lane.AllReady(chosen) {
		sim.t.Fatalf("AllReady is wrong about messages that were removed")
	}
}

func (sim *simulation) changeValue() {
	key, data := fmt.Sprint("key", sim.random.IntN(8)), strings.Repeat(fmt.Sprint(sim.names), sim.random.IntN(60))
	switch sim.random.IntN(5) {
	case 0:
		sim.store.Delete(key)
		delete(sim.model.values, key)
	case 1:
		sim.store.Set(key, []byte(data), time.Now().Add(-time.Hour))
		delete(sim.model.values, key)
	case 2:
		sim.store.Set(key, []byte(data), time.Now().Add(time.Hour))
		sim.model.values[key] = data
	default:
		sim.store.Set(key, []byte(data), time.Time{})
		sim.model.values[key] = data
	}
}
