package upstream

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"postern/internal/pause"
)

const (
	// patience is how long an answer may take before the node comes under
	// suspicion, and how long a sign of life clears it.
	patience = time.Second
	// maxProbePause is the longest that a node that is back goes unnoticed.
	maxProbePause = 2 * time.Second
)

// A node is one URL and what is known of its health. RabbitMQ logs each probe,
// so a node is probed only while it is down, or when it is in doubt and its
// connections have been silent.
type node struct {
	endpoint
	dialer *Dialer

	fault     atomic.Pointer[error] // why it is down; nil if it is not
	frozen    atomic.Bool           // it is down, and its open connections are silent too
	epoch     time.Time
	heard     atomic.Int64 // the last sign of life, as a duration since epoch
	suspicion chan struct{}
}

func newNode(d *Dialer, e endpoint) *node {
	return &node{endpoint: e, dialer: d, epoch: time.Now().Add(-time.Hour), suspicion: make(chan struct{}, 1)}
}

func (n *node) hear(now time.Time) {
	n.heard.Store(int64(now.Sub(n.epoch)))
	if n.frozen.Load() {
		n.frozen.Store(false)
	}
}

func (n *node) silence() time.Duration { return time.Since(n.epoch) - time.Duration(n.heard.Load()) }

// suspect asks for a probe, unless the node has just been heard from.
func (n *node) suspect() {
	if n.silence() >= patience {
		n.wakeMonitor()
	}
}

func (n *node) wakeMonitor() {
	select {
	case n.suspicion <- struct{}{}:
	default:
	}
}

// judge records how an attempt to get the node's greeting went.
func (n *node) judge(fault error) {
	defer n.dialer.verdicts.notify()
	if fault == nil {
		n.hear(time.Now())
		if n.fault.Swap(nil) != nil {
			n.dialer.logger.Info("an upstream node is back", zap.String("node", n.address))
		}
		return
	}
	if errors.Is(fault, errNoGreeting) && n.silence() >= patience {
		n.frozen.Store(true)
	}
	if n.fault.Swap(&fault) == nil {
		n.dialer.logger.Warn("an upstream node is down", zap.String("node", n.address), zap.Error(fault))
		n.wakeMonitor()
	}
}

func (n *node) unreachable(fault error) error {
	return fmt.Errorf("%w (%s: %w)", errNoNode, n.address, fault)
}

func (n *node) monitor() {
	ctx := n.dialer.ctx
	for {
		select {
		case <-n.suspicion:
		case <-ctx.Done():
			return
		}
		if n.fault.Load() == nil {
			n.probe(ctx)
		}
		for failures := 1; n.fault.Load() != nil && pause.For(ctx, pause.Backoff(failures, maxProbePause)) == nil; failures++ {
			n.probe(ctx)
		}
		select {
		case <-n.suspicion: // raised before the verdict, which has answered it
		default:
		}
	}
}
