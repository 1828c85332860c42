// Package host is an OpenAI-compatible proxy that signs a receipt for every
// answer, and anchors the receipts on a chain in batches.
//
// A receipt is committed before its answer is sent, a batch before its
// transaction is signed, and a transaction before it is sent. So a crash at any
// point loses no receipt and anchors none twice. Answers do not wait for the
// chain: while it is out of reach, receipts queue.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/assay/internal/dialect"
	"github.com/teppi/teppi/assay/internal/host/store"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/base/clock"
)

// shutdownGrace is how long answers in progress may take to finish.
const shutdownGrace = 30 * time.Second

// Host is a running host.
type Host struct {
	// URL reaches the listener from this machine.
	URL string
	// Name is erc8004:<chainId>:<agentId>.
	Name string

	config   Config
	chain    *onchain.Client
	store    store.Store
	keys     receipt.KeySet
	pin      *pin // nil if any provider may answer
	dialect  dialect.Learned
	relayer  *relayer
	batcher  *batcher
	identity atomic.Pointer[common.Address] // nil until the chain has said
	server   *http.Server
	failed   chan error
}

// Start begins to serve and to anchor. The database must be migrated.
func Start(ctx context.Context, db *pgxpool.Pool, config Config) (_ *Host, err error) {
	config.Clock = cmp.Or[clock.Clock](config.Clock, clock.System{})
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.Limits.BodyBytes = cmp.Or(config.Limits.BodyBytes, defaultBody)
	config.BatchMax = max(config.BatchMax, 1)
	h := &Host{config: config, failed: make(chan error, 1)}
	if h.keys, err = keySet(config); err != nil {
		return nil, err
	}
	if h.chain, err = onchain.Dial(ctx, config.Chain); err != nil {
		return nil, err
	}
	h.Name = receipt.AgentID(h.chain.ChainID, config.Agent)
	h.store = store.Store{DB: db, Host: h.Name}
	h.relayer = newRelayer(db, config.Relayer)
	if err := h.checkChain(ctx); err != nil {
		return nil, err
	}
	if err := h.importFiles(ctx); err != nil {
		return nil, err
	}
	h.pin = newPin(ctx, config)

	listener, err := net.Listen("tcp", cmp.Or(config.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	address := listener.Addr().(*net.TCPAddr)
	h.URL = "http://" + address.String()
	if address.IP.IsUnspecified() {
		h.URL = localURL(address.Port)
	}
	h.config.PublicURL = cmp.Or(config.PublicURL, localURL(address.Port))
	if h.batcher, err = startBatcher(ctx, h.config, h.store, h.chain, h.relayer); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	h.server = &http.Server{
		Handler: h.routes(), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute,
		WriteTimeout: upstreamTimeout + 2*time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
	}
	go func() { h.failed <- h.server.Serve(listener) }()
	return h, nil
}

// Wait returns nil when the context ends, or the error that stopped the listener.
func (h *Host) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-h.failed:
		return err
	}
}

// Close lets answers in progress finish, and stops. The next start takes up
// whatever is not yet anchored.
func (h *Host) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	defer h.chain.Close()
	if h.server.Shutdown(ctx) != nil {
		h.config.Log.Warn("stopping with requests unanswered")
	}
	return errors.Join(h.server.Close(), h.batcher.stop())
}

func keySet(config Config) (receipt.KeySet, error) {
	keys := []receipt.Key{config.Key.JWK()}
	for _, retired := range config.Retired {
		key := retired.JWK()
		if slices.ContainsFunc(keys, func(k receipt.Key) bool { return k.Kid == key.Kid }) {
			return receipt.KeySet{}, fmt.Errorf("two keys have the id %s: list a retired key once, and not the current one", key.Kid)
		}
		key.Status = "retired"
		keys = append(keys, key)
	}
	return receipt.KeySet{Keys: keys}, nil
}

// checkChain refuses what can never work, and warns of what may yet be put right.
func (h *Host) checkChain(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	qx, qy, err := h.chain.HostKey(ctx, h.config.Agent)
	_, reverted := errors.AsType[*onchain.Revert](err)
	switch {
	case reverted || errors.Is(err, onchain.ErrNoContract):
		return fmt.Errorf("ANCHOR_ADDRESS is not a ReceiptAnchor: %w", err)
	case errors.Is(err, onchain.ErrWrongChain):
		return fmt.Errorf("check ASSAY_NETWORK, ANCHOR_ADDRESS and the RPC URLs: %w", err)
	case err != nil:
		h.config.Log.Warn("the chain is out of reach: receipts will queue", "error", err)
	case qx != h.config.Key.Qx || qy != h.config.Key.Qy:
		h.config.Log.Warn("the chain does not hold this signing key: receipts will queue until `assay register` is run", "kid", h.config.Key.ID)
	}
	return nil
}

func (h *Host) importFiles(ctx context.Context) error {
	if h.config.ImportDir == "" {
		return nil
	}
	n, err := h.store.Import(ctx, h.config.ImportDir, h.chain.Anchor)
	if n != (store.Imported{}) {
		h.config.Log.Info("imported", "receipts", n.Receipts, "batches", n.Batches, "torn_last_lines", n.Torn)
	}
	return err
}
