// Package counterprobe takes and publishes counter-probes: sellers' own probes, in answer to our probe results.
//
// Anyone may file, so a filing is only ever its own bytes: no hash in it makes
// anything else public, and unproven filings share a fixed allowance of disk.
// A filing whose hash is on the seller's origin does not need that allowance.
// Nothing here is read by scoring.
package counterprobe

import (
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/net/dial"
)

// NotAHash says how a hash is written.
const NotAHash = "a hash is 64 hex digits, with or without sha256: before them"

// Options are the parts that filing and proving need.
type Options struct {
	DB    *pgxpool.Pool
	Clock clock.Clock
	Log   *slog.Logger
	Dial  *dial.Guard
}

// Refusal tells a filer why it was turned down.
type Refusal struct {
	Kind    RefusalKind
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// RefusalKind sorts refusals.
type RefusalKind int

// The kinds of refusal. The message of TooMany names what there are too many of.
const (
	Invalid RefusalKind = iota
	Unknown
	TooLarge
	TooMany
)

func refuse(kind RefusalKind, format string, args ...any) error {
	return &Refusal{kind, fmt.Sprintf(format, args...)}
}

func idOf(hash string) string { return "cp_" + hash[len("sha256:"):][:32] }
