// Package store keeps messages and definitions safe on disk. It offers two
// shapes: lanes, which are FIFO lists of messages, and keyed values. It knows
// nothing of exchanges, consumers or protocols.
//
// # Transactions
//
// The store has one lock. [Store.Begin] takes it; [Store.End] or [Store.Commit]
// releases it. Unless it says otherwise, every other method of a store or a
// lane may be called only in between, and none of them touches the disk. What
// happens in between survives a crash whole or not at all, and never survives
// without all that came before it.
//
// # Files
//
//	log-0, log-1   the write-ahead log, overwritten in turn
//	N.segment      blocks of messages that outlived a checkpoint; immutable
//	N.values       the keyed values: a snapshot, then each checkpoint's changes
//	manifest       the state at the last checkpoint; replaced by a rename
//	lock           empty; keeps a second process out
//
// All are made of records (record.go). The other formats stand beside their
// code, in operations.go, block.go and manifest.go.
//
// The format's version is 1, and each record carries it. A store whose manifest
// has a higher one is refused before anything is written. So code that writes a
// new version must replace the manifest first: an older reader would take its
// commits for a torn tail.
//
// # Commits
//
// Transactions append operations to a buffer. One goroutine swaps the buffer,
// writes it to the log as one record and syncs. The next group forms meanwhile,
// so no timer is involved. Records start on a page boundary: a write never
// touches a page that holds durable data.
//
// Commits are numbered without gaps, and one is written only once the one
// before it is durable. So if recovery misses a number and finds a higher one,
// or the manifest relies on it, the disk is damaged; if not, a crash tore the
// last commit, which nobody was told had succeeded. The search ends at a whole
// record from the log's last turn, since this turn cannot have passed over it.
//
// # Checkpoints
//
// When the log or the memory budget is full, or space can be won back, the
// state at the end of a commit is cut. In the background, the messages that are
// still unsettled go to segments, and the manifest is replaced. Only then is
// the other log free, and only then are old segments deleted. A message that is
// consumed promptly is written once, to the log, even if it was in flight at the
// cut (grace.go). A clean exit ends with a
// checkpoint, so nothing depends on the log after one.
//
// A failed sync is never retried: the store fails and confirms nothing more. A
// checkpoint that runs out of space is abandoned and tried again. Before that,
// segments with nothing live are deleted though the manifest names them, once
// the log says that all their messages are gone.
package store
