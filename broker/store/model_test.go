package store

import (
	"maps"
	"slices"

	"postern/message"
)

// A model is what the store should hold, kept in the plainest way.
type model struct {
	lanes  map[string]*modelLane
	values map[string]string
}

type modelLane struct {
	durable  bool
	messages []modelMessage
}

type modelMessage struct {
	message    message.Message
	time       int64
	persistent bool
	taken      bool
	ref        Ref  // while taken
	seen       bool // it was taken at some time
}

func newModel() *model { return &model{map[string]*modelLane{}, map[string]string{}} }

// afterRestart returns what must be there if all so far is durable.
func (m *model) afterRestart() *model {
	next := &model{map[string]*modelLane{}, maps.Clone(m.values)}
	for name, lane := range m.lanes {
		if !lane.durable {
			continue
		}
		kept := &modelLane{durable: true}
		for _, each := range lane.messages {
			if each.persistent {
				each.taken = false
				kept.messages = append(kept.messages, each)
			}
		}
		next.lanes[name] = kept
	}
	return next
}

func (l *modelLane) head() *modelMessage {
	if i := slices.IndexFunc(l.messages, func(m modelMessage) bool { return !m.taken }); i >= 0 {
		return &l.messages[i]
	}
	return nil
}

func (l *modelLane) ready() (ready tally) {
	for _, each := range l.messages {
		if !each.taken {
			ready.add(tally{1, int64(len(each.message.Body()))})
		}
	}
	return ready
}

func (l *modelLane) takenIndexes() (indexes []int) {
	for i, each := range l.messages {
		if each.taken {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
