// Package control opens the socket in a data directory through which its owner
// administers the server. The file's mode is the only login. It speaks no protocol.
package control

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
)

const (
	// SocketName is the socket's name in the data directory.
	SocketName = "control.sock"
	// maxPath is what a socket's address holds on macOS and the BSDs. Linux has 4 more.
	maxPath = 103
)

type listener struct {
	net.Listener
	path string
}

func (l listener) Close() error {
	err := l.Listener.Close()
	if err != nil { // It was closed before, and the path may be a successor's by now.
		return err
	}
	return os.Remove(l.path)
}

// Listen replaces any socket that was left behind, so the caller must hold the
// directory's lock until it has closed the listener.
func Listen(dataDir string) (net.Listener, error) {
	// A socket is born with the umask's mode, so it is made where nobody else can reach it.
	nursery := filepath.Join(dataDir, SocketName+".new")
	if err := errors.Join(os.RemoveAll(nursery), os.Mkdir(nursery, 0o700)); err != nil {
		return nil, err
	}
	defer os.RemoveAll(nursery)
	socket, err := byShortPath(nursery, func(path string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: path})
	})
	if err != nil {
		return nil, err
	}
	socket.SetUnlinkOnClose(false)
	born, path := filepath.Join(nursery, SocketName), filepath.Join(dataDir, SocketName)
	if err = os.Chmod(born, 0o600); err == nil {
		err = os.Rename(born, path)
	}
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return listener{socket, path}, nil
}

// Dial connects to the server that has this data directory.
func Dial(ctx context.Context, dataDir string) (net.Conn, error) {
	return byShortPath(dataDir, func(path string) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", path) })
}

// byShortPath calls use with a path to a directory's socket that fits an address.
// One that is too long goes through a symbolic link, which lasts only for the call.
func byShortPath[T any](directory string, use func(path string) (T, error)) (none T, err error) {
	if directory, err = filepath.Abs(directory); err != nil {
		return none, err
	}
	if path := filepath.Join(directory, SocketName); len(path) <= maxPath {
		return use(path)
	}
	private, err := os.MkdirTemp("/tmp", "postern") // $TMPDIR may be too long itself.
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(private)
	link := filepath.Join(private, "data")
	if err := os.Symlink(directory, link); err != nil {
		return none, err
	}
	return use(filepath.Join(link, SocketName))
}
