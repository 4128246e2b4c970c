package broker

// maxUncommitted is how many bytes of messages a connection's transactions hold.
const maxUncommitted = 128 << 20

var errNotTransactional = PreconditionFailed.Errorf("channel is not transactional")

// A transaction holds a channel's publishes and verdicts until Commit.
type transaction struct {
	parcels    []parcel
	bytes      int
	deliveries []delivery
	verdicts   []verdict // one for each delivery
	dying      dying
}

// EnableTransactions makes publishes, acks and rejections wait for Commit.
func (ch *Channel) EnableTransactions() error {
	return ch.do(func() (bool, error) {
		if ch.confirming {
			return false, PreconditionFailed.Errorf("cannot switch from confirm to tx mode")
		}
		if ch.transaction == nil {
			ch.transaction = &transaction{}
		}
		return false, nil
	})
}

func (ch *Channel) holdPublish(p parcel) error {
	err := ch.holdBytes(len(p.message.Wire()) + eventOverhead*(1+len(p.route)))
	if err == nil {
		ch.transaction.parcels = append(ch.transaction.parcels, p)
	}
	return err
}

func (ch *Channel) holdBytes(size int) error {
	if limit := max(maxUncommitted, 2*ch.broker.config.MaxMessageSize); ch.connection.uncommittedBytes+size > limit {
		return PreconditionFailed.Errorf("the connection's open transactions hold more than %d MiB: commit sooner", limit>>20)
	}
	ch.transaction.bytes += size
	if !ch.connection.holdUncommitted(size) {
		return ErrUncommitted
	}
	return nil
}

func (c *Connection) holdUncommitted(change int) (fit bool) {
	c.uncommittedBytes += change
	return c.broker.Uncommitted().Change(c.uncommittedBytes-change, c.uncommittedBytes)
}

// Commit carries the transaction out, all or nothing across a crash, and
// returns when it is durable.
func (ch *Channel) Commit() (receipt Receipt, err error) {
	for {
		var retry <-chan struct{}
		err = ch.do(func() (durable bool, err error) {
			if ch.transaction == nil {
				return false, errNotTransactional
			}
			if retry, err = ch.gatherDying(); retry != nil || err != nil {
				return false, err
			}
			return ch.carryOutTransaction(&receipt), nil
		})
		if retry == nil {
			return receipt, err
		} else if err := awaitLoad(retry); err != nil {
			return receipt, err
		}
	}
}

func (ch *Channel) carryOutTransaction(receipt *Receipt) (durable bool) {
	t := ch.takeTransaction()
	for i := range t.parcels {
		durable = ch.publish(&t.parcels[i], receipt) || durable
	}
	for i := range t.deliveries {
		if i == 0 || t.verdicts[i] != t.verdicts[i-1] {
			ch.broker.runQueues() // Each kind of verdict sees what came of those before.
		}
		durable = durable || t.deliveries[i].ref.Persistent
		ch.carryOut(&t.deliveries[i], t.verdicts[i])
	}
	ch.broker.buryDying(t.dying.entries)
	return durable
}

// Atomically makes one transaction of what work stages and rejects, on a channel
// that otherwise has none. It commits that unless there is an error.
func (ch *Channel) Atomically(work func() error) (receipt Receipt, err error) {
	if err := ch.EnableTransactions(); err != nil {
		return receipt, err
	}
	err = work()
	if _, flushErr := ch.Flush(); err == nil && flushErr == nil {
		receipt, err = ch.Commit()
	} else if err == nil {
		err = flushErr
	}
	ch.broker.begin()
	defer ch.broker.end()
	ch.rollBack()
	ch.transaction = nil
	return receipt, err
}

// Rollback drops the transaction's publishes, and leaves its deliveries unsettled.
func (ch *Channel) Rollback() error {
	return ch.do(func() (bool, error) {
		if ch.transaction == nil {
			return false, errNotTransactional
		}
		ch.rollBack()
		return false, nil
	})
}

func (ch *Channel) rollBack() {
	if ch.transaction != nil {
		ch.unacked.restore(ch.takeTransaction().deliveries)
	}
}

func (ch *Channel) takeTransaction() transaction {
	t := *ch.transaction
	*ch.transaction = transaction{}
	ch.connection.holdUncommitted(-t.bytes)
	return t
}
