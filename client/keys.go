package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/teppi/teppi/scorecard"
)

// keysFor is how long a key that has been retired may still be believed.
const keysFor = 10 * time.Minute

type fetchedKeys struct {
	scorecard.Keys
	at time.Time
}

// open reads a document that a key in force has signed, if it is of this schema and has not expired.
func open[T any](ctx context.Context, c *Client, document []byte, schema string) (opened T, err error) {
	var signed []byte
	err = c.verify(ctx, func(keys scorecard.Keys) (err error) {
		signed, err = keys.Verify(document, scorecard.ForChecks)
		return err
	})
	if err != nil {
		return opened, err
	}
	var head struct {
		Schema    string    `json:"schema"`
		ExpiresAt time.Time `json:"expires_at"`
	}
	if json.Unmarshal(signed, &head) != nil || head.Schema != schema || json.Unmarshal(signed, &opened) != nil {
		return opened, fmt.Errorf("%w: it is not a %s", ErrUntrusted, schema)
	}
	return opened, c.requireFresh(head.ExpiresAt)
}

func (c *Client) requireFresh(expiresAt time.Time) error {
	if !c.o.Now().Before(expiresAt) {
		return fmt.Errorf("%w: by this machine's clock it expired at %s", ErrUntrusted, expiresAt.Format(time.RFC3339))
	}
	return nil
}

// verify runs check with the pinned keys, or else the instance's.
func (c *Client) verify(ctx context.Context, check func(scorecard.Keys) error) error {
	if c.o.Keys != nil {
		return verifyWith(*c.o.Keys, check)
	}
	now := c.o.Now()
	var doubt error
	if known := c.keys.Load(); known != nil && now.Sub(known.at) < keysFor {
		// An unknown key may be a new one.
		doubt = verifyWith(known.Keys, check)
		if !errors.Is(doubt, scorecard.ErrUnverified) {
			return doubt
		}
	}
	keys, err := ask[scorecard.Keys](ctx, c, http.MethodGet, "/.well-known/teppi-keys.json", nil)
	if err != nil {
		return cmp.Or(doubt, err)
	}
	c.keys.Store(&fetchedKeys{keys, now})
	return verifyWith(keys, check)
}

// verifyWith leaves retired keys out: an answer is always new, and a key may
// have been retired because it was stolen.
func verifyWith(keys scorecard.Keys, check func(scorecard.Keys) error) error {
	keys.Keys = slices.DeleteFunc(slices.Clone(keys.Keys), func(k scorecard.Key) bool { return k.Status == "retired" })
	if err := check(keys); err != nil {
		return fmt.Errorf("%w: %w", ErrUntrusted, err)
	}
	return nil
}
