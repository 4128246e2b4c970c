// Package memory reads amounts that may be a share of the memory that this
// process can have. It sets no limit itself.
package memory

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

// Parse returns the bytes of a size, or of a percentage of the container's limit
// or the machine's memory, whichever is less. It returns at least 1, since 0 tends
// to mean no limit.
func Parse(text string) (int64, error) {
	bad := fmt.Errorf("%.40q is not an amount; write a size such as 2GiB, or a share of the memory such as 60%%", text)
	number, relative := strings.CutSuffix(text, "%")
	if !relative {
		size, err := humanize.ParseBytes(text)
		if err != nil || size > math.MaxInt64 {
			return 0, bad
		}
		return max(int64(size), 1), nil
	}
	total, err := available(memlimit.FromCgroup, memlimit.FromSystem)
	if err != nil {
		return 0, fmt.Errorf("cannot tell how much memory there is (%w); write a size such as 2GiB", err)
	}
	percent, err := strconv.ParseFloat(number, 64)
	if size := float64(total) * percent / 100; err == nil && size >= 0 && size < math.MaxInt64 {
		return max(int64(size), 1), nil
	}
	return 0, bad
}

// available allows for a container whose limit is more than its machine has.
func available(container, machine memlimit.Provider) (uint64, error) {
	total, err := memlimit.ApplyFallback(container, machine)()
	if physical, failure := machine(); failure == nil {
		total = min(total, physical)
	}
	return total, err
}
