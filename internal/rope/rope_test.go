package rope

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestInsertingIsLikeAppending(t *testing.T) {
	var r Rope
	rapid.Check(t, func(t *rapid.T) {
		r = r.Emptied()
		pieces := rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "pieces")
		for _, piece := range pieces {
			if rapid.Bool().Draw(t, "inserted") {
				r.Insert(len(r.Bytes), piece)
			} else {
				r.Bytes = append(r.Bytes, piece...)
			}
		}
		got, want := bytes.Join(slices.Collect(r.Pieces()), nil), bytes.Join(pieces, nil)
		if !bytes.Equal(got, want) || r.Size() != len(want) {
			t.Fatalf("got %q, of size %d; want %q", got, r.Size(), want)
		}
	})
}
