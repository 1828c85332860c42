package clock

import (
	"context"
	"sync"
	"time"
)

const (
	// ShortestStall is how long this process must stand still before that counts as a stall.
	ShortestStall = 2 * time.Second
	beatEvery     = 100 * time.Millisecond
)

// Stalls notices when this process stands still: it is stopped, swapped out, or its machine sleeps.
// A nil Stalls notices nothing.
type Stalls struct {
	mu sync.Mutex
	// beat is when the process was last seen to run, and ended is when the last stall was over.
	beat, ended time.Time
}

// WatchStalls watches until the context ends.
func WatchStalls(ctx context.Context) *Stalls {
	s := &Stalls{beat: time.Now()}
	go func() {
		for (System{}).Wait(ctx, beatEvery) == nil {
			s.Since(time.Time{})
		}
	}()
	return s
}

// Since reports whether the process has stalled since start, which must come from time.Now.
func (s *Stalls) Since(start time.Time) bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// The monotonic clock stands still while the machine sleeps, so the wall clock is asked too.
	now := time.Now()
	if max(now.Sub(s.beat), now.Round(0).Sub(s.beat.Round(0))) >= ShortestStall {
		s.ended = now
	}
	s.beat = now
	return s.ended.After(start)
}
