//go:build !linux

package vfs

func (osFile) Reserve(int64) error { return nil }
