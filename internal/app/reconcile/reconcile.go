// Package reconcile repairs a database that was restored from an older backup.
//
// It stops all signing, waits until the chain has decided every signature that may have been lost, records
// those that were cashed, and starts a new log if leaves were lost. It can be interrupted and run again.
package reconcile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/restore"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/record/ledger"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/signing"
)

// DefaultReason is published with a new log, unless the operator says more.
const DefaultReason = "The database was restored from a backup that lacked the newest leaves."

// Options say how to reconcile.
type Options struct {
	// NewLog starts a new log even if this process cannot see that leaves were lost.
	NewLog bool
	Reason string
	// Progress is told of each long step.
	Progress func(string)
}

// Report is what a reconciliation did.
type Report struct {
	// Lost are the payments and transfers that it recorded.
	Lost []Transfer `json:"lost"`
	// NewLog is nil if the log goes on under its name.
	NewLog *logdoc.Named `json:"new_log"`
}

// TooEarly means that a lost signature may still be cashed in a block that is not final. Run again later.
type TooEarly struct {
	reader *pay.Reader
	until  time.Time
}

func (e TooEarly) Error() string {
	return fmt.Sprintf("waiting until %s has a final block from after %s, when every lost signature has expired",
		e.reader.Rail.Name, e.until.UTC().Format(time.RFC3339))
}

// Wait returns once that block is final, asking the chain at the given interval.
func (e TooEarly) Wait(ctx context.Context, clk clock.Clock, interval time.Duration) error {
	for {
		final, err := e.reader.Finalized(ctx)
		if err != nil || !final.At.Before(e.until) {
			return err
		}
		if err := clk.Wait(ctx, interval); err != nil {
			return err
		}
	}
}

// Run reconciles. Signing stays stopped in every process until a run has succeeded.
func Run(ctx context.Context, in *install.Installation, o Options) (Report, error) {
	// The keys come first, so that a wrong folder stops nothing.
	pool, err := in.Wallets(ctx)
	if err != nil {
		return Report{}, err
	}
	signer, err := in.Signer(ctx, signing.Cards)
	if err != nil {
		return Report{}, err
	}
	if err := checkNetworks(ctx, in); err != nil {
		return Report{}, err
	}
	if _, err := in.FixNetworks(ctx); err != nil {
		return Report{}, err
	}
	if err := in.Restore.Sync(ctx); err != nil {
		return Report{}, err
	}
	begun, err := stop(ctx, in)
	if err != nil {
		return Report{}, err
	}
	expired := begun.StoppedAt.Add(restore.Slack + pay.MaxValidity)
	for _, reader := range in.Chains {
		final, err := reader.Finalized(ctx)
		if err != nil {
			return Report{}, err
		}
		if final.At.Before(expired) {
			return Report{}, TooEarly{reader, expired}
		}
	}
	var report Report
	if report.Lost, err = findLost(ctx, in, pool, o.Progress); err != nil {
		return Report{}, err
	}
	// Every payment leads to leaves. Unless the file showed the loss, it may be no newer than the backup, and so clears nothing.
	newLog := o.NewLog || begun.LostCheckpoint != "" || !begun.Noticed && anyPayment(report.Lost)
	err = pgx.BeginFunc(ctx, in.DB, func(tx pgx.Tx) error {
		if finished, err := restore.Finish(ctx, tx, begun, in.Clock.Now()); err != nil {
			return err
		} else if !finished {
			return errors.New("another process has reported a further loss, or has reconciled meanwhile: run this again")
		}
		if err := catalog.DropPaidExtraProbes(ctx, tx, begun.StoppedAt); err != nil {
			return err
		}
		if err := record(ctx, tx, report.Lost); err != nil || !newLog {
			return err
		}
		notice := logdoc.Restart{LostCheckpoint: begun.LostCheckpoint, Reason: o.Reason, At: in.Clock.Now().UTC().Truncate(time.Second)}
		report.NewLog, err = restartLog(ctx, tx, signer, notice)
		return err
	})
	if err != nil {
		return Report{}, err
	}
	return report, in.Restore.Sync(ctx)
}

// stop ends all signing. If a clock that was ahead dated an earlier stop, that date is
// corrected, since the wait for it could last for years. Both our clock and the chains must be against it.
func stop(ctx context.Context, in *install.Installation) (restore.Reconciliation, error) {
	now := in.Clock.Now()
	begun, err := restore.Stop(ctx, in.DB, now)
	if err != nil || begun.StoppedAt.Sub(now) <= restore.Slack {
		return begun, err
	}
	for _, reader := range in.Chains {
		head, err := reader.Head(ctx)
		if err != nil {
			return begun, err
		}
		if head.At.After(now) {
			now = head.At
		}
	}
	if err := restore.Redate(ctx, in.DB, now); err != nil {
		return begun, err
	}
	return restore.Stop(ctx, in.DB, now)
}

// restartLog returns nil if no log is known to have been begun.
func restartLog(ctx context.Context, tx pgx.Tx, signer *signing.Signer, notice logdoc.Restart) (*logdoc.Named, error) {
	keys, err := signer.CheckpointKeys(ctx, tx)
	if err != nil {
		return nil, err
	}
	log, err := ledger.Open(ctx, tx)
	if err != nil {
		return nil, err
	}
	notice.Previous = log.Name()
	if name, _, err := logdoc.Parse([]byte(notice.LostCheckpoint)); err == nil {
		notice.Previous = name
	}
	if notice.Previous == "" {
		return nil, nil
	}
	// A counter could repeat a name that the restore has lost too.
	host, _, _ := strings.Cut(notice.Previous, "/")
	notice.Name = fmt.Sprintf("%s/v1/log/%s-%s", host, notice.At.Format("20060102"), strings.ToLower(rand.Text()[:6]))
	if err := log.Restart(ctx, notice); err != nil {
		return nil, err
	}
	if err := log.Seal("", keys); err != nil {
		return nil, err
	}
	if err := log.Flush(ctx); err != nil {
		return nil, err
	}
	names, err := ledger.Names(ctx, tx)
	if err != nil {
		return nil, err
	}
	return &names.Items[0], nil
}
