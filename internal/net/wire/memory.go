package wire

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sync/semaphore"

	"github.com/teppi/teppi/internal/rules/transcript"
)

const (
	// An answer is in memory several times over: as it came, compressed for storing, and in the database driver's buffers.
	copiesStored = 5
	// copiesDecoded is the same for a body whose Content-Encoding is undone.
	copiesDecoded = 3
	// smallDecodedBytes is the most that a small answer may decode to.
	smallDecodedBytes = 4 * smallBytes
)

var errNoMemory = errors.New("no memory was free for a large answer to an unpaid request: see probe.memory_mb")

// Memory bounds the large answers that are in memory at once. Small ones take nothing from it, and never wait.
//
// An answer waits on disk until its exchange has ended, and only then asks for memory. So that wait is no part of
// a seller's latency or deadline, and nothing that others wait for is held while a seller stalls.
type Memory struct {
	dirs []string
	// Each stage has its own pool, so that a slow chain can't keep a paid answer from being stored.
	unpaid, storing, judging pool
}

type pool struct {
	*semaphore.Weighted
	size int64
}

// NewMemory divides this many bytes. Answers wait in dir or, if that can't be written, in the system's temporary folder.
func NewMemory(bytes int64, dir string) *Memory {
	// The other half is for garbage, since Go lets the heap double between collections.
	sixteenths := func(n int64) pool { return pool{semaphore.NewWeighted(bytes / 16 * n), bytes / 16 * n} }
	return &Memory{dirs: []string{dir, os.TempDir()}, unpaid: sixteenths(2), storing: sixteenths(3), judging: sixteenths(3)}
}

// Judging waits for the memory to read stored answers whose Result.Weight adds up to this. A nil Memory bounds nothing.
func (m *Memory) Judging(ctx context.Context, weight int64) (release func(), err error) {
	if m == nil || weight == 0 {
		return func() {}, nil
	}
	weight = min(weight, m.judging.size)
	if err := m.judging.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	return func() { m.judging.Release(weight) }, nil
}

// lease is the memory of one job, which makes one request at a time.
type lease struct {
	*Memory
	unpaidHeld, storingHeld int64
	beforeWait              func(*Result)
}

type leaseKey struct{}

// Lease returns a context whose answers count against the memory until release is called. It is for any number of unpaid
// requests and then one other. If that one's answer has to wait, beforeWait is first given its result, with no Response.
func (m *Memory) Lease(ctx context.Context, beforeWait func(*Result)) (leased context.Context, release func()) {
	if m == nil {
		return ctx, func() {}
	}
	l := &lease{Memory: m, beforeWait: beforeWait}
	return context.WithValue(ctx, leaseKey{}, l), func() {
		m.unpaid.Release(l.unpaidHeld)
		m.storing.Release(l.storingHeld)
	}
}

func leaseOf(ctx context.Context) *lease {
	l, _ := ctx.Value(leaseKey{}).(*lease)
	return l
}

// take reports whether the answer may be loaded.
//
// The answer to an unpaid request stays in memory while the seller is asked again, so nobody may wait for that pool.
// Any other answer was paid for, and waits for as long as it takes.
func (l *lease) take(ctx context.Context, unpaid bool, result *Result) bool {
	switch {
	case l == nil || result.Weight == 0:
	case unpaid:
		weight := min(result.Weight, l.unpaid.size)
		if !l.unpaid.TryAcquire(weight) {
			return false
		}
		l.unpaidHeld += weight
	default:
		weight := min(result.Weight, l.storing.size-l.storingHeld)
		if !l.storing.TryAcquire(weight) {
			l.beforeWait(result)
			_ = l.storing.Acquire(context.WithoutCancel(ctx), weight) // it fails only with its context
		}
		l.storingHeld += weight
	}
	return true
}

// load puts what arrived into the result, once there is memory for it.
func (a *arrival) load(ctx context.Context, result *Result) {
	if a.size() == 0 {
		return
	}
	result.Weight = a.weight()
	err := errNoMemory
	if leaseOf(ctx).take(ctx, a.unpaid, result) {
		result.Response, err = a.bytes()
	}
	if err != nil {
		result.Response, result.Ending, result.Err = nil, transcript.OurFailure, err
		return
	}
	if a.unpaid && a.encoded && result.Ending == transcript.Complete && decodesPast(result.Response, transcript.MaxUnpaidBodyBytes) {
		result.Ending, result.Err = transcript.TooLarge, transcript.ErrTooLarge
	}
}

func (a *arrival) weight() int64 {
	if a.size() <= smallBytes && (!a.encoded || !decodesPast(a.rest, smallDecodedBytes)) {
		return 0
	}
	weight := int64(copiesStored * a.size())
	if a.encoded {
		weight += int64(copiesDecoded * a.bodyLimit())
	}
	return weight
}

func decodesPast(stored []byte, limit int) bool {
	response, _ := transcript.ParseResponse(stored)
	_, err := response.DecodedUpTo(limit)
	return errors.Is(err, transcript.ErrTooLarge)
}
