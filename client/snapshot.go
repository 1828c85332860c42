package client

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/net/fetch"
	"github.com/teppi/teppi/scorecard"
)

// snapshot is a verified file, ready to answer from. It is never changed.
type snapshot struct {
	scorecard.Snapshot
	index
	file []byte
	etag string
}

// FetchSnapshot downloads Teppi's advice on every public endpoint, unless the client holds that very file. From then on Check and
// Transport answer from it, and tell Teppi nothing. Call it again from time to time for newer advice. Once the snapshot has
// expired, the client fetches another by itself, and refuses everything as untrusted while it can't.
//
// It returns the file, which LoadSnapshot takes. After an error, the client keeps what it held.
func (c *Client) FetchSnapshot(ctx context.Context) (file []byte, err error) {
	if err := c.download(ctx, c.snapshot.Load()); err != nil {
		return nil, err
	}
	return bytes.Clone(c.snapshot.Load().file), nil
}

// LoadSnapshot is FetchSnapshot for a file that you have stored. With Options.Keys it needs no network. It refuses a file that has
// expired, or that is older than one the client has held.
func (c *Client) LoadSnapshot(ctx context.Context, file []byte) error {
	return c.hold(ctx, bytes.Clone(file), "")
}

// heldSnapshot returns nil if the client has never held one.
func (c *Client) heldSnapshot(ctx context.Context) (*snapshot, error) {
	held := c.snapshot.Load()
	if held == nil {
		return nil, nil
	}
	expired := c.requireFresh(held.ExpiresAt)
	if expired == nil {
		return held, nil
	}
	if err := c.download(ctx, held); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		// This must not be ErrUnreachable, which lets a 402 through.
		return nil, fmt.Errorf("%w, and no newer snapshot could be had: %s", expired, err.Error())
	}
	return c.snapshot.Load(), nil
}

// download replaces held, unless another caller has just done so.
func (c *Client) download(ctx context.Context, held *snapshot) error {
	select {
	case c.downloading <- struct{}{}:
		defer func() { <-c.downloading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.snapshot.Load() != held {
		return nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.origin+"/v1/snapshot", nil)
	if err != nil {
		return err
	}
	if held != nil && held.etag != "" {
		request.Header.Set("If-None-Match", held.etag)
	}
	response, err := c.send(request, scorecard.MaxSnapshotBytes)
	if err != nil {
		return err
	}
	if response.Status == http.StatusNotModified && held != nil {
		return c.requireFresh(held.ExpiresAt)
	}
	return c.hold(ctx, response.Body, response.Header.Get("ETag"))
}

func (c *Client) hold(ctx context.Context, file []byte, etag string) error {
	signed, body, err := unpack(file)
	if err != nil {
		return fmt.Errorf("%w: it is not a snapshot file: %w", ErrUntrusted, err)
	}
	if err := c.verify(ctx, func(keys scorecard.Keys) error { return verifyBytes(keys, signed, body) }); err != nil {
		return err
	}
	s := &snapshot{file: file, etag: etag}
	if json.Unmarshal(body, &s.Snapshot) != nil || s.Schema != scorecard.SnapshotSchema {
		return fmt.Errorf("%w: it is not a %s", ErrUntrusted, scorecard.SnapshotSchema)
	}
	if err := c.requireFresh(s.ExpiresAt); err != nil {
		return err
	}
	s.index = newIndex(s.Capabilities)
	for {
		held := c.snapshot.Load()
		if held != nil && s.IssuedAt.Before(held.IssuedAt) {
			return fmt.Errorf("%w: the snapshot is older than one already seen, of %s", ErrUntrusted, held.IssuedAt.Format(time.RFC3339))
		}
		if c.snapshot.CompareAndSwap(held, s) {
			return nil
		}
	}
}

func unpack(file []byte) (signed scorecard.Signed, body []byte, err error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(file))
	if err != nil {
		return signed, nil, err
	}
	content, err := fetch.Read(unzipped, scorecard.MaxSnapshotBytes)
	if err != nil {
		return signed, nil, err
	}
	line, body, _ := bytes.Cut(content, []byte("\n"))
	err = json.Unmarshal(line, &signed)
	return signed, body, err
}

// verifyBytes is Keys.Verify for a signature that stands apart from what it signs.
func verifyBytes(keys scorecard.Keys, signed scorecard.Signed, body []byte) error {
	for _, key := range keys.Keys {
		if key.ID != signed.SigningKeyID || key.Purpose != scorecard.ForChecks || len(key.PublicKey) != ed25519.PublicKeySize {
			continue
		}
		encoded, named := strings.CutPrefix(signed.Signature, "ed25519:")
		signature, err := base64.StdEncoding.DecodeString(encoded)
		if !named || err != nil || !ed25519.Verify(key.PublicKey, body, signature) {
			return scorecard.ErrBadSignature
		}
		return nil
	}
	return fmt.Errorf("%w (%.40q)", scorecard.ErrUnverified, signed.SigningKeyID)
}
