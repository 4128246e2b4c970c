package gateway

import (
	"bytes"
	"testing"
)

func TestABufferGrowsInFewStepsAndKeepsItsBytes(t *testing.T) {
	for _, size := range []int{1, firstBuffer + 1, keptBuffer + 1, 1<<20 + 1, 1<<20 + slack + 1, 5 << 20} {
		want := bytes.Repeat([]byte{byte(size >> 13), 1, 2}, size)[:size]
		var buffer []byte
		for steps := 0; len(buffer) < size; steps++ {
			larger := enlarge(buffer, size)
			if cap(larger) > max(firstBuffer, 2*len(buffer)+slack) || steps > 12 {
				t.Fatalf("step %d toward %d bytes went from %d to %d", steps, size, len(buffer), cap(larger))
			}
			larger = append(larger, want[len(larger):min(size, cap(larger))]...)
			buffer = larger
		}
		if !bytes.Equal(buffer, want) {
			t.Errorf("%d bytes came out changed", size)
		}
		recycle(buffer)
	}
}
