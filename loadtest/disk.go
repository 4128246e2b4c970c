package loadtest

import (
	"context"
	"crypto/rand"
	"errors"

	"postern/broker/store/vfs"
)

// Disk is the most that the disk allows any server that syncs before it confirms.
// With no socket and no copy, it writes all the messages that may be unconfirmed
// over an old part of a file in [Options.Directory], syncs, and starts again.
type Disk struct {
	Size, Unconfirmed int
}

// Run implements [Workload].
func (w Disk) Run(ctx context.Context, o Options) (_ Result, err error) {
	const name, leastFileSize = "disk", 128 << 20
	dir, err := vfs.OpenDir(o.Directory)
	if err != nil {
		return Result{}, err
	}
	defer dir.Close()
	file, err := dir.CreateUncached(name)
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, file.Close(), dir.Remove(name), dir.SyncDir()) }()

	messages := vfs.NewBuffer((w.Size*w.Unconfirmed + vfs.PageSize - 1) / vfs.PageSize * vfs.PageSize)
	rand.Read(messages.Bytes)
	var offset int64
	write := func() error {
		n, err := file.WriteAt(messages.Bytes, offset)
		if offset += int64(n); offset >= leastFileSize {
			offset = 0
		}
		return err
	}
	for err = write(); err == nil && offset > 0; { // An overwrite syncs quicker than an append.
		err = write()
	}
	if err := errors.Join(err, file.Sync()); err != nil {
		return Result{}, err
	}
	commit := func() error { return errors.Join(write(), file.Sync()) }
	return measure(ctx, o, []sender{inRequests(int64(w.Unconfirmed), commit, func() {})}, nil)
}
