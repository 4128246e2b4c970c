package postern

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"postern/api/management"
	"postern/api/metrics"
	"postern/broker"
	"postern/broker/definitions"
	"postern/broker/store"
	"postern/broker/store/vfs"
	"postern/internal/control"
	"postern/internal/webserver"
	"postern/pool"
)

// controlTimeout is how long a request on the control socket may take. One of
// them recovers the whole store.
const controlTimeout = 10 * time.Minute

var (
	errStopped = fmt.Errorf("%w: the broker is stopped", pool.ErrUnavailable)
	errRunning = errors.New(`the broker is running; stop it first with "postern ctl stop_app"`)
	errClosing = errors.New("the server is shutting down")
)

// bundled is the part of a server that an upstream replaces: the data directory,
// its control socket, and a broker that can be stopped and started. To the
// gateway's pools it is a backend that is sometimes unavailable.
type bundled struct {
	config    *Config
	listeners listeners // all of the server's, as they were first opened
	fail      func(error)

	directory  *vfs.Dir // locked until close, whether or not a node runs
	control    *http.Server
	background sync.WaitGroup

	mutex  sync.Mutex           // held for the whole of a start, a stop or a reset
	node   atomic.Pointer[node] // nil while stopped; set with mutex held
	closed bool                 // guarded by mutex
}

// open leaves what it has opened for close, even on an error.
func (b *bundled) open() error {
	initial, err := b.readDefinitions()
	if err != nil {
		return err
	}
	if b.directory, err = vfs.OpenDir(b.config.DataDir); err != nil {
		return err
	}
	n, err := b.startNode(initial, b.listeners.ofBroker())
	if err != nil {
		return err
	}
	b.node.Store(n)
	b.serveControl()
	return nil
}

func (b *bundled) readDefinitions() (*broker.Definitions, error) {
	if b.config.Definitions == "" {
		return nil, nil
	}
	return definitions.ReadFile(b.config.Definitions)
}

func (b *bundled) serveControl() {
	socket, err := control.Listen(b.config.DataDir)
	if err != nil { // Some file systems hold no sockets, and serve a broker well enough.
		b.config.Logger.Warn("there is no control socket, so postern ctl needs --url", zap.Error(err))
		return
	}
	handler := management.Control(management.Node{API: b.api, Stop: b.stop, Start: b.start, Reset: b.reset})
	b.control = webserver.New(handler, webserver.DefaultStallTimeout, controlTimeout, b.config.Logger)
	b.background.Go(func() {
		if err := b.control.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
			b.fail(fmt.Errorf("stopped serving the control socket: %w", err))
		}
	})
}

// start does nothing if the broker is running. After an error it is still stopped.
func (b *bundled) start() error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.closed {
		return errClosing
	} else if b.node.Load() != nil {
		return nil
	}
	initial, err := b.readDefinitions()
	if err != nil {
		return err
	}
	listeners, err := b.listeners.ofBroker().reopen()
	if err != nil {
		return err
	}
	n, err := b.startNode(initial, listeners)
	if err != nil {
		listeners.close()
		return err
	}
	b.node.Store(n)
	b.config.Logger.Info("started the broker")
	return nil
}

// stop does nothing if the broker is stopped. An error is the disk's, and ends the server.
func (b *bundled) stop() error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.closed {
		return errClosing
	}
	n := b.node.Swap(nil)
	if n == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), b.config.ShutdownTimeout)
	defer cancel()
	if err := n.stop(ctx); err != nil {
		b.fail(err)
		return err
	}
	b.config.Logger.Info("stopped the broker")
	return nil
}

// reset makes the next start a first one.
func (b *bundled) reset() error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.closed {
		return errClosing
	} else if b.node.Load() != nil {
		return errRunning
	}
	b.config.Logger.Warn("deleting all of the broker's data")
	return store.Erase(b.directory)
}

func (b *bundled) close(ctx context.Context) (err error) {
	if b.control != nil {
		warnOfCutOff(b.config.Logger, b.control.Shutdown(ctx))
		b.control.Close()
		b.background.Wait()
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.closed = true
	if n := b.node.Load(); n != nil { // It stays, so that Server.Broker still answers.
		err = n.stop(ctx)
	}
	if b.directory != nil {
		err = errors.Join(err, b.directory.Close())
	}
	return err
}

// running returns nil if there is no bundled broker, or it is stopped.
func (b *bundled) running() *node {
	if b == nil {
		return nil
	}
	return b.node.Load()
}

func (b *bundled) api() *management.Server {
	if n := b.running(); n != nil {
		return n.management
	}
	return nil
}

func (b *bundled) observe() *metrics.Node {
	n := b.running()
	if n == nil {
		return nil
	}
	name, cluster := n.management.Identity()
	return &metrics.Node{Name: name, Cluster: cluster, Broker: n.broker, Shovels: n.shovels}
}

// Dial implements [pool.Backend]. A stop ends the connections that it has made.
func (b *bundled) Dial(ctx context.Context, login pool.Login) (pool.Connection, error) {
	if n := b.running(); n != nil {
		return n.backend.Dial(ctx, login)
	}
	return nil, errStopped
}

// Ready implements [pool.Backend].
func (b *bundled) Ready() error {
	if n := b.running(); n != nil {
		return n.backend.Ready()
	}
	return errStopped
}

// Destination implements [pool.LocalBackend].
func (b *bundled) Destination() pool.Destination {
	if b.config.Upstream.Outbox {
		return pool.Outbox
	}
	return pool.Bundled
}
