// Package vfs is all the file access that the store needs: one flat directory.
// It is an interface so that tests can cut the power; it caches nothing.
package vfs

import "io"

// PageSize is the unit in which files are cached and written out.
const PageSize = 4096

// An FS is a directory. Changes to its names are durable only after SyncDir.
type FS interface {
	// Create opens an empty file, replacing the contents of any of that name.
	Create(name string) (File, error)
	// Open opens an existing file for reading and writing.
	Open(name string) (File, error)
	// OpenUncached is Open for a file that is seldom read back. Writes of whole
	// pages from page-aligned memory skip the page cache, where that is possible.
	OpenUncached(name string) (File, error)
	// CreateUncached is the same for Create.
	CreateUncached(name string) (File, error)
	Rename(from, to string) error
	Remove(name string) error
	List() ([]string, error)
	SyncDir() error
	// Free returns how many more bytes the disk will take.
	Free() (int64, error)
	// Path says where an operator finds the file.
	Path(name string) string
}

// A File is open. Its contents and size are durable only after Sync.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// Reserve sets disk space aside for the first size bytes, where the file
	// system can. The file's size does not change.
	Reserve(size int64) error
	Sync() error
}
