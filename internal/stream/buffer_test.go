package stream

import (
	"bytes"
	"testing"
)

func TestLargeUnitsMemoryIsCountedAndGivenBack(t *testing.T) {
	const unit = 4 << 20
	var b Buffer
	for source := bytes.NewReader(make([]byte, unit)); source.Len() > 0; {
		announced := b.Unfinished(unit)
		if err := b.Fill(source, unit); err != nil || announced != 0 && announced != b.Size() {
			t.Fatalf("it announced %d bytes and took %d: %v", announced, b.Size(), err)
		}
	}
	b.Consume(unit)
	_ = b.Fill(bytes.NewReader(nil), unit)
	if b.Size() != BusySize || b.Unfinished(unit) != 0 {
		t.Errorf("it waits with %d bytes, %d of them for an unfinished unit", b.Size(), b.Unfinished(unit))
	}
}
