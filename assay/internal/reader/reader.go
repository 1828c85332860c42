// Package reader is the requester's side of a host: it asks, keeps the receipt,
// co-signs it, and checks it against the chain. It takes nothing on the host's word.
package reader

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/assay/internal/host"
	"github.com/teppi/teppi/assay/internal/hostkey"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/passkey"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/net/fetch"
)

const (
	maxReply            = 32 << 20
	requestTimeout      = 11 * time.Minute
	firstPoll, lastPoll = 50 * time.Millisecond, 2 * time.Second
)

// ErrPending says that a host has not yet anchored a receipt.
var ErrPending = errors.New("the receipt is not anchored yet")

// Refusal is a host's answer of any status but 200.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return fmt.Sprintf("the host answered %d: %s", r.Status, r.Message) }

// Client talks to one host.
type Client struct {
	URL  string
	HTTP *http.Client // nil is the default
}

func (c Client) at(path string) string { return strings.TrimRight(c.URL, "/") + path }

// Refresh asks the receipt's source for its anchor, and adds that to it. Until
// there is one, the error is ErrPending.
func (c Client) Refresh(ctx context.Context, s *receipt.Saved) error {
	r, err := receipt.Decode(s.JWS)
	if err != nil {
		return err
	}
	_, agent, err := r.Body.Host.Agent()
	if err != nil {
		return err
	}
	status, err := getJSON[host.ReceiptStatus](ctx, c, http.MethodGet, s.Source, nil)
	if err != nil {
		return err
	}
	if status.Status != "anchored" {
		return ErrPending
	}
	contract, err := onchain.ParseAddress(status.Reproduce.Contract)
	if err != nil {
		return fmt.Errorf("the host names no contract for its anchor: %w", err)
	}
	if receipt.Root(r.Hash, status.Proof) != status.Root {
		return fmt.Errorf("%w: its proof does not lead to its root", ErrDishonest)
	}
	s.Anchor = &receipt.Anchor{
		Contract: contract, AgentID: agent, Root: status.Root, Proof: append([]common.Hash{}, status.Proof...), Tx: status.AnchorTx,
	}
	return nil
}

// Await calls Refresh until the receipt is anchored or the context ends.
func (c Client) Await(ctx context.Context, s *receipt.Saved) error {
	for pause := firstPoll; ; pause = min(2*pause, lastPoll) {
		if err := c.Refresh(ctx, s); !errors.Is(err, ErrPending) && ctx.Err() == nil || err == nil {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ErrPending
		}
	}
}

// Cosign has the host relay a software passkey's co-signature of an anchored receipt.
func (c Client) Cosign(ctx context.Context, key hostkey.Key, receiptHash common.Hash) (tx common.Hash, err error) {
	signature, err := passkey.Sign(key, receiptHash)
	if err != nil {
		return tx, err
	}
	body, err := json.Marshal(signature)
	if err != nil {
		return tx, err
	}
	relayed, err := getJSON[host.Relayed](ctx, c, http.MethodPost, c.at(host.CosignPath), body)
	return relayed.TxHash, err
}

func getJSON[T any](ctx context.Context, c Client, method, url string, body []byte) (document T, err error) {
	reply, _, err := c.do(ctx, method, url, http.Header{}, body)
	if err == nil && json.Unmarshal(reply, &document) != nil {
		err = fmt.Errorf("%s did not answer as an Assay host does", url)
	}
	return document, err
}

func (c Client) do(ctx context.Context, method, url string, header http.Header, body []byte) ([]byte, http.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	request.Header = header
	if body != nil {
		header.Set("Content-Type", "application/json")
	}
	response, err := fetch.Do(cmp.Or(c.HTTP, http.DefaultClient), request, maxReply)
	if err != nil {
		return nil, nil, fmt.Errorf("ask the host: %w", err)
	}
	if response.Status != http.StatusOK {
		var p host.Problem
		_ = json.Unmarshal(response.Body, &p) // the status alone will do
		return nil, nil, &Refusal{response.Status, cmp.Or(p.Error.Message, http.StatusText(response.Status))}
	}
	return response.Body, response.Header, nil
}
