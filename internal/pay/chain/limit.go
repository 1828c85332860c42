package chain

import (
	"strconv"
	"sync"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
)

// limitMemory is how long a learned limit is kept. It may have been a passing fault.
const limitMemory = 10 * time.Minute

// limit is how much a provider takes at once, learned by being refused.
type limit struct {
	most  uint64
	clock clock.Clock

	mu      sync.Mutex
	learned uint64
	until   time.Time
}

func (l *limit) size() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.clock.Now().Before(l.until) {
		return l.learned
	}
	return l.most
}

// cover hands out total items in order, in pieces that are halved when refused,
// until one reports that the work is done. The smaller size is remembered only
// if it led to success.
func (l *limit) cover(total uint64, piece func(offset, n uint64) (done bool, err error)) error {
	size, shrunk := l.size(), false
	for offset := uint64(0); offset < total; {
		n := min(size, total-offset)
		done, err := piece(offset, n)
		if err != nil {
			if n == 1 || !mayBeTooLarge(err) {
				return err
			}
			size, shrunk = smaller(n, err), true
			continue
		}
		offset += n
		if done {
			break
		}
	}
	if shrunk {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.learned, l.until = size, l.clock.Now().Add(limitMemory)
	}
	return nil
}

// smaller is the size that a refusal names, or else half of the one that was refused.
func smaller(n uint64, refusal error) uint64 {
	if named := allowedRange.FindStringSubmatch(refusal.Error()); named != nil {
		if size, err := strconv.ParseUint(named[1], 10, 64); err == nil && size > 0 && size < n {
			return size
		}
	}
	return n / 2
}
