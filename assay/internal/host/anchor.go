package host

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/rpc"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/assay/internal/host/store"
	"github.com/teppi/teppi/assay/internal/onchain"
)

const (
	finalityPoll = 30 * time.Second
	longestRetry = time.Minute
)

// anchorJob sees one batch into a final block.
type anchorJob struct {
	Root common.Hash `json:"root"`
}

func (anchorJob) Kind() string { return "assay_anchor" }

type anchorWorker struct {
	river.WorkerDefaults[anchorJob]
	config   Config
	store    store.Store
	chain    *onchain.Client
	relayer  *relayer
	anchored func()

	// failure is why the last attempt to anchor failed, or nil.
	failure atomic.Pointer[error]
}

// NextRetry doubles from a second: River's own rule would soon wait for hours.
func (*anchorWorker) NextRetry(job *river.Job[anchorJob]) time.Time {
	return time.Now().Add(min(time.Second<<min(job.Attempt-1, 6), longestRetry))
}

func (w *anchorWorker) Work(ctx context.Context, job *river.Job[anchorJob]) error {
	batch, err := w.store.Batch(ctx, job.Args.Root)
	if err != nil || batch.Final {
		return err
	}
	if batch.Anchored {
		return w.watch(ctx, batch.Root)
	}
	if err := w.relayer.use(ctx, func(wallet *onchain.Wallet) error { return w.anchor(ctx, wallet, batch.Root) }); err != nil {
		if !errors.Is(ctx.Err(), context.Canceled) {
			w.failure.Store(&err)
			w.config.Log.Error("could not anchor: the receipts stay queued", "root", batch.Root, "error", err)
		}
		return err
	}
	w.failure.Store(nil)
	w.anchored()
	return river.JobSnooze(finalityPoll)
}

// watch follows an anchor until it is final, and queues it again if the chain drops it.
func (w *anchorWorker) watch(ctx context.Context, root common.Hash) error {
	if at, err := w.chain.AnchoredAt(ctx, w.config.Agent, root, rpc.FinalizedBlockNumber); err == nil && at != 0 {
		return w.store.SetFinal(ctx, root)
	}
	at, err := w.chain.AnchoredAt(ctx, w.config.Agent, root, rpc.LatestBlockNumber)
	if err != nil {
		return err
	}
	if at != 0 {
		return river.JobSnooze(finalityPoll)
	}
	w.config.Log.Warn("the chain dropped an anchor: sending it again", "root", root)
	if err := w.store.SetDropped(ctx, root); err != nil {
		return err
	}
	return river.JobSnooze(0)
}

func (w *anchorWorker) anchor(ctx context.Context, wallet *onchain.Wallet, root common.Hash) error {
	// Read again, now that no other job can be at work on it.
	batch, err := w.store.Batch(ctx, root)
	if err != nil || batch.Anchored {
		return err
	}
	tx, err := w.send(ctx, wallet, batch)
	if onchain.Reverted(err, "RootAlreadyAnchored") {
		tx, err = w.find(ctx, root)
	}
	if err != nil {
		return err
	}
	if err := w.store.SetAnchored(ctx, root, w.chain.Anchor, tx); err != nil {
		return err
	}
	w.config.Log.Info("anchored", "root", root, "receipts", batch.Count, "tx", tx)
	return nil
}

func (w *anchorWorker) send(ctx context.Context, wallet *onchain.Wallet, batch store.Batch) (mined common.Hash, err error) {
	r, s, err := w.config.Key.Sign(onchain.AnchorMessage(w.chain.ChainID, w.chain.Anchor, w.config.Agent, batch.Root, batch.Count))
	if err != nil {
		return mined, err
	}
	call := contracts.Anchor.PackAnchor(onchain.ID(w.config.Agent), batch.Root, batch.Count, r, s)
	attempt, err := w.chain.Sign(ctx, wallet, w.chain.Anchor, call, batch.Attempt)
	if err != nil {
		return mined, err
	}
	if err := w.store.SetAttempt(ctx, batch.Root, attempt); err != nil {
		return mined, err
	}
	if err := w.chain.Broadcast(ctx, attempt); err != nil {
		return mined, err
	}
	_, err = w.chain.Wait(ctx, attempt.Hash())
	return attempt.Hash(), err
}

// find asks the chain which transaction anchored a root. It may be any of our
// attempts, or a stranger's copy of one.
func (w *anchorWorker) find(ctx context.Context, root common.Hash) (common.Hash, error) {
	at, err := w.chain.AnchoredAt(ctx, w.config.Agent, root, rpc.LatestBlockNumber)
	if err != nil {
		return common.Hash{}, err
	}
	if at == 0 {
		return common.Hash{}, errors.New("the chain's nodes disagree on whether the root is anchored")
	}
	found, err := w.chain.FindAnchoring(ctx, w.config.Agent, root, at)
	return found.Tx, err
}
