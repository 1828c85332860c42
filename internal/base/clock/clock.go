// Package clock supplies the time that goes on record.
package clock

import (
	"context"
	"sync/atomic"
	"time"
)

// Clock tells the time, in UTC.
type Clock interface {
	Now() time.Time
	// Wait returns after d, or with the context's error.
	Wait(ctx context.Context, d time.Duration) error
}

// System is the machine's own clock.
type System struct{}

// Now returns the present.
func (System) Now() time.Time { return time.Now().UTC() }

// Wait implements Clock.
func (System) Wait(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Manual stands still until it is moved. It is safe for concurrent use.
type Manual struct {
	at atomic.Pointer[time.Time]
}

// NewManual returns a clock stopped at t.
func NewManual(t time.Time) *Manual {
	m := new(Manual)
	m.Set(t)
	return m
}

// Now returns the time last set, or the present after Release.
func (m *Manual) Now() time.Time {
	if t := m.at.Load(); t != nil {
		return *t
	}
	return System{}.Now()
}

// Wait takes no time while the clock is stopped.
func (m *Manual) Wait(ctx context.Context, d time.Duration) error {
	if m.at.Load() != nil {
		return ctx.Err()
	}
	return System{}.Wait(ctx, d)
}

// Set stops the clock at t.
func (m *Manual) Set(t time.Time) {
	t = t.UTC()
	m.at.Store(&t)
}

// Advance moves the clock on by d.
func (m *Manual) Advance(d time.Duration) { m.Set(m.Now().Add(d)) }

// Release lets the clock follow the machine's from now on.
func (m *Manual) Release() { m.at.Store(nil) }
