package upstream

import "sync"

// A signal wakes all who wait for the next event, and costs little if nobody does.
type signal struct {
	mutex   sync.Mutex // guards waiting
	waiting chan struct{}
}

// next returns a channel that the next notify closes. Take it before looking at
// the condition.
func (s *signal) next() <-chan struct{} {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

func (s *signal) notify() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}
