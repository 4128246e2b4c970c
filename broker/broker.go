package broker

import (
	"cmp"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"postern/broker/auth"
	"postern/broker/store"
	"postern/broker/store/vfs"
	"postern/internal/idempotency"
)

// Defaults of a [Config].
const (
	DefaultMaxMessageSize  = 16 << 20
	DefaultConsumerTimeout = 30 * time.Minute
)

// Config says where a broker keeps its data and who may use it at first.
type Config struct {
	// DataDir is created if need be, and locked against other processes.
	DataDir string
	// FS, if set, is used instead of DataDir.
	FS vfs.FS
	// Store sizes the store. Its logger and callbacks are the broker's to set.
	Store store.Options

	// User and Password name an administrator, who is created if missing.
	// Without one, the first start creates guest, unless Definitions has users.
	User, Password string
	// Definitions, if set, are loaded whole, or Open fails and changes nothing.
	Definitions *Definitions
	// Components are the kinds of [Parameter] that may be set.
	Components map[string]ParameterCheck
	// AllowGuest says that every listener is on loopback or a Unix socket.
	AllowGuest bool

	// MaxMessageSize is the largest body, in bytes.
	MaxMessageSize int
	// ConsumerTimeout is how long a delivery may stay unacknowledged before its
	// channel is closed.
	ConsumerTimeout time.Duration
	// MemoryLimit is how much the whole process may take before publishers are
	// blocked. 0 is no limit.
	MemoryLimit uint64
	// Idempotency bounds the keys of [PublishOptions].
	Idempotency idempotency.Limits
	Logger      *zap.Logger

	salvaging bool // records may be missing
}

// A Broker is safe for concurrent use.
type Broker struct {
	config Config
	log    *zap.Logger
	store  *store.Store
	dir    io.Closer      // nil if the caller brought the file system
	users  auth.Directory // changed only inside a transaction
	alarm  atomic.Pointer[alarm]

	confirmsSent atomic.Uint64

	// The rest is guarded by the transaction.
	vhosts      map[string]*vhost
	connections map[*Connection]struct{}
	usage       map[string]*usage // by user
	keys        keyring
	lowOn       [shortages]bool
	memory      memoryWatch
	churn       Churn
	confirmsDue uint64
	departed    Traffic // of vhosts that are deleted
	closed      bool
	changed     chan struct{} // nil unless somebody waits for Changed

	now     int64         // when the transaction began, in Unix milliseconds
	stirred []*queue      // may have work to do before it ends
	mailed  []*Connection // must be notified when it ends
	lanes   [2][]*store.Lane
	router  router

	draftSpace   [4 << 10]byte // for one dead letter at a time
	discardsLeft int           // before queues leave the rest to a later transaction
}

// Open recovers the broker in a data directory, or sets up a new one.
func Open(config Config) (*Broker, error) {
	config.MaxMessageSize = cmp.Or(config.MaxMessageSize, DefaultMaxMessageSize)
	config.ConsumerTimeout = cmp.Or(config.ConsumerTimeout, DefaultConsumerTimeout)
	b := &Broker{
		config:      config,
		log:         cmp.Or(config.Logger, zap.NewNop()),
		vhosts:      map[string]*vhost{},
		connections: map[*Connection]struct{}{},
		usage:       map[string]*usage{},
	}
	b.keys = keyring{broker: b, window: idempotency.NewWindow(config.Idempotency)}
	b.memory.broker = b
	fs := config.FS
	if fs == nil {
		dir, err := vfs.OpenDir(config.DataDir)
		if err != nil {
			return nil, err
		}
		fs, b.dir = dir, dir
	}
	config.Store.Logger, config.Store.OnLowDisk = b.log, b.setDiskAlarm
	var err error
	if b.store, err = store.Open(fs, config.Store); err != nil {
		return nil, errors.Join(err, b.unlock())
	}
	err = b.change(func() error {
		if err := b.restore(); err != nil {
			return err
		}
		return b.bootstrap()
	})
	if err == nil {
		err = b.keys.recall()
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	b.SetMemoryLimit(config.MemoryLimit)
	return b, nil
}

// Close ends all connections and leaves everything durable.
func (b *Broker) Close() error {
	b.begin()
	wasClosed := b.closed
	b.closed = true
	for c := range b.connections {
		c.evict(ErrShutdown)
	}
	for _, v := range b.vhosts {
		v.annex.end()
	}
	b.end()
	if wasClosed {
		return nil
	}
	return errors.Join(b.store.Close(), b.unlock())
}

func (b *Broker) unlock() error {
	if b.dir == nil {
		return nil
	}
	return b.dir.Close()
}

// Failed is closed when the disk has failed a write or a sync. Nothing is
// confirmed after that, and the process should exit.
func (b *Broker) Failed() <-chan struct{} { return b.store.Failed() }

// Err returns why the broker has failed, or nil.
func (b *Broker) Err() error {
	select {
	case <-b.Failed():
		return b.store.Err()
	default:
		return nil
	}
}
