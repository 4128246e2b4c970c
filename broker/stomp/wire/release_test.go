package wire

import (
	"runtime"
	"strings"
	"testing"
	"weak"
)

func TestIdleReaderDoesNotKeepALargeFrame(t *testing.T) {
	r := NewReader(strings.NewReader("SEND\nname:value\n\n" + strings.Repeat("x", 3<<20) + "\x00"))
	r.MaxBody = 4 << 20
	var body weak.Pointer[byte]
	for r.Fill() == nil {
		if frame, _ := r.Next(); frame != nil {
			body = weak.Make(&frame.Body[0])
		}
	}
	if runtime.GC(); body == (weak.Pointer[byte]{}) || body.Value() != nil {
		t.Error("the frame was not read, or is still in memory")
	}
	runtime.KeepAlive(r)
}
