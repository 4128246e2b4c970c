//go:build !windows

package listen

type socketHandle = int
