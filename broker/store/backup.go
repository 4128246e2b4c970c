package store

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"postern/broker/store/vfs"
)

type backups struct {
	waiting []chan<- checkpointResult // for the next checkpoint
	running int
	useless []string // files that are deleted when none is running
}

type checkpointResult struct {
	cut *cut
	err error
}

// spare returns those of the files that may be deleted now.
func (b *backups) spare(useless []string) []string {
	if b.useless = append(b.useless, useless...); b.running > 0 {
		return nil
	}
	useless, b.useless = b.useless, nil
	return useless
}

// Backup writes a tar archive of a directory that holds all that was durable
// when it was called. It is called outside a transaction, and work goes on.
func (s *Store) Backup(w io.Writer) error {
	done := make(chan checkpointResult, 1)
	s.Begin()
	s.backups.waiting, s.checkpointWanted = append(s.backups.waiting, done), true
	s.backups.running++
	s.End()
	defer func() {
		s.Begin()
		s.backups.running--
		useless := s.backups.spare(nil)
		s.End()
		if !s.isStopping() { // The directory may be another store's by now.
			s.removeFiles(useless)
		}
	}()
	select {
	case result := <-done:
		if result.err != nil {
			return result.err
		}
		return s.archive(tar.NewWriter(w), result.cut.manifest)
	case <-s.failed:
		return s.Err()
	case <-s.stopping:
		return ErrClosed
	}
}

func (s *Store) isStopping() bool {
	select {
	case <-s.stopping:
		return true
	default:
		return false
	}
}

// archive puts the manifest last, so that a copy that is cut short does not open.
func (s *Store) archive(w *tar.Writer, m manifest) error {
	sizes := map[string]int64{logName(0): 0, logName(1): 0}
	if m.values.number != 0 {
		sizes[m.values.name()] = 0
	}
	for _, lane := range m.lanes {
		for _, b := range lane.blocks {
			sizes[b.segment.name()] = b.segment.size
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		file, err := s.fs.Open(name)
		if err != nil {
			return err
		}
		size := sizes[name]
		if name == m.values.name() { // Its last page may be short, or have been added to.
			size, err = file.Size()
			size = min(size, m.values.length)
		}
		if err == nil {
			err = addToArchive(w, name, io.NewSectionReader(file, 0, size), size)
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	if s.isStopping() { // The files may have been another store's.
		return ErrClosed
	}
	m.position.offset, m.sealed = 0, false
	file := s.manifestFile(&m)
	return errors.Join(addToArchive(w, manifestName, bytes.NewReader(file), int64(len(file))), w.Close())
}

func addToArchive(w *tar.Writer, name string, content io.Reader, size int64) error {
	if err := w.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: time.Now()}); err != nil {
		return err
	}
	_, err := io.CopyN(w, content, size)
	return err
}

// Unpack makes an archive from [Store.Backup] into a directory that is durable.
func Unpack(archive io.Reader, to vfs.FS) error {
	for r := tar.NewReader(archive); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return errors.New("the backup was cut short")
		} else if err != nil {
			return err
		}
		name := header.Name
		if !isDataFile(name) && name != manifestName {
			return fmt.Errorf("the backup has a file %q, which is not the store's", name)
		}
		if name == manifestName { // The files that it names must exist before it does.
			if err := to.SyncDir(); err != nil {
				return err
			}
		}
		file, err := to.Create(name)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.NewOffsetWriter(file, 0), r)
		if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
			return err
		}
		if name == manifestName {
			return to.SyncDir()
		}
	}
}
