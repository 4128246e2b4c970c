package store

import "postern/broker/store/vfs"

// Erase deletes the files of a store that is not open, and no others. The manifest
// goes first, so what a crash leaves is refused and never taken for a store.
func Erase(fs vfs.FS) error {
	names, err := fs.List()
	if err != nil {
		return err
	}
	isManifest := func(name string) bool { return name == manifestName || name == nextManifestName }
	for _, doomed := range []func(string) bool{isManifest, isDataFile} {
		for _, name := range names {
			if doomed(name) {
				if err := fs.Remove(name); err != nil {
					return err
				}
			}
		}
		if err := fs.SyncDir(); err != nil {
			return err
		}
	}
	return nil
}
