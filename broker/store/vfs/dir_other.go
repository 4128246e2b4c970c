//go:build !linux

package vfs

func (*Dir) uncache(name string, open func(string) (File, error)) (File, error) { return open(name) }

func (osFile) Reserve(int64) error { return nil }

func newHugeBuffer(int) *Buffer { return nil }

// Trim does nothing on this system.
func (*Buffer) Trim() {}
