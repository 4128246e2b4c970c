package ctl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"postern/broker/store"
	"postern/broker/store/vfs"
)

// backupStall is how long a backup may make no progress. The first wait is for a checkpoint.
const backupStall = defaultTimeout * time.Second

var errStalled = fmt.Errorf("the server sent nothing for %v", backupStall)

// Backup copies a running server's data to a directory that is new or empty. After
// a failure it is empty.
func Backup(ctx context.Context, server Server, console *Console, directory string) error {
	a, err := server.connect(console)
	if err != nil {
		return err
	}
	defer a.Client.CloseIdleConnections()
	to, err := vfs.OpenEmptyDir(directory)
	if err != nil {
		return err
	}
	size, err := download(ctx, a, to)
	if err != nil {
		return errors.Join(fmt.Errorf("no backup was made: %w", err), store.Erase(to), to.Close(), os.Remove(to.Path(vfs.LockName)))
	}
	console.printf("Copied %s to %s", humanize.IBytes(size), directory)
	return errors.Join(to.Close(), console.out.Flush())
}

func download(ctx context.Context, a *api, to vfs.FS) (size uint64, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	archive := &watchedReader{watchdog: time.AfterFunc(backupStall, func() { cancel(errStalled) })}
	defer archive.watchdog.Stop()
	content, err := a.open(ctx, http.MethodGet, "/node/backup", nil, nil)
	if err != nil {
		return 0, err
	}
	defer content.Close()
	archive.source = content
	err = store.Unpack(archive, to)
	return archive.size, err
}

// A watchedReader runs its watchdog only while it waits.
type watchedReader struct {
	source   io.Reader
	watchdog *time.Timer
	size     uint64
}

func (r *watchedReader) Read(buffer []byte) (int, error) {
	r.watchdog.Reset(backupStall)
	defer r.watchdog.Stop()
	n, err := r.source.Read(buffer)
	r.size += uint64(n)
	return n, err
}
