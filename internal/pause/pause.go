// Package pause waits between tries. It does not decide whether to try again.
package pause

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff returns the pause after so many failures in a row. It doubles from a
// tenth of a second up to the limit, and up to half of it is taken off at random.
func Backoff(failures int, limit time.Duration) time.Duration {
	longest := min(100*time.Millisecond<<min(max(failures-1, 0), 30), limit)
	return longest - rand.N(longest/2+1)
}

// For returns nil once the time has passed, or ctx's error if that ends sooner.
func For(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
