//go:build !linux

package vfs

// OpenUncached implements [FS].
func (d *Dir) OpenUncached(name string) (File, error) { return d.Open(name) }

func (osFile) Reserve(int64) error { return nil }

func preferHugePages([]byte) {}
