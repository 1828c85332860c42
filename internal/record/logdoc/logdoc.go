// Package logdoc is the public format of the log: its leaves, checkpoints and
// proofs, and the documents that amend the record. It does no I/O.
package logdoc

import (
	"fmt"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/teppi/teppi/scoring"
)

// Kind says what a logged document is.
type Kind string

// The kinds of document.
const (
	KindEntry Kind = "entry"
	// KindExtraEntry is a probe result from outside the schedule. It enters no scorecard, so none follows it.
	KindExtraEntry   Kind = "extra_entry"
	KindCard         Kind = "card"
	KindWithdrawal   Kind = "withdrawal"
	KindCorrection   Kind = "correction"
	KindCounterProbe Kind = "counter_probe"
	KindOriginProof  Kind = "origin_proof"
	KindWithholding  Kind = "withholding"
	KindRestart      Kind = "restart"
)

// Leaf puts one document on record. It names the capability and the tier, so
// that a reader can find all of theirs without fetching every document.
type Leaf struct {
	Position     int64        `json:"position"`
	Kind         Kind         `json:"kind"`
	CapabilityID string       `json:"capability_id,omitempty"`
	Tier         scoring.Tier `json:"tier,omitempty"`
	Hash         string       `json:"hash"`
}

// TreeHash is the leaf's RFC 6962 hash, of four lines of text.
func (l Leaf) TreeHash() tlog.Hash {
	return tlog.RecordHash(fmt.Appendf(nil, "%s\n%s\n%s\n%s\n", l.Kind, l.CapabilityID, l.Tier, l.Hash))
}

// Leaves is one page of the log.
type Leaves struct {
	Items []Leaf `json:"items" nullable:"false"`
	// Next is the start of the following page, or null.
	Next *int64 `json:"next"`
}

// Proof is a list of RFC 6962 tree hashes, each in base64.
type Proof []string

// NewProof writes a proof out.
func NewProof(hashes []tlog.Hash) Proof {
	p := make(Proof, len(hashes))
	for i, h := range hashes {
		p[i] = h.String()
	}
	return p
}

// Hashes reads a proof. What is not a hash comes out as zeros, and so proves nothing.
func (p Proof) Hashes() []tlog.Hash {
	hashes := make([]tlog.Hash, len(p))
	for i, text := range p {
		hashes[i], _ = tlog.ParseHash(text)
	}
	return hashes
}

// Inclusion proves that a leaf is in the tree of a given size.
type Inclusion struct {
	Leaf  Leaf  `json:"leaf"`
	Size  int64 `json:"size"`
	Proof Proof `json:"proof"`
}

// Consistency proves that the tree of one size is the start of a larger one.
type Consistency struct {
	From  int64 `json:"from"`
	To    int64 `json:"to"`
	Proof Proof `json:"proof"`
}

// The formats of the documents.
const (
	CorrectionSchema  = "teppi.correction.v1"
	WithholdingSchema = "teppi.withholding.v1"
	OriginProofSchema = "teppi.origin-proof.v1"
	RestartSchema     = "teppi.log-restart.v1"
)

// Correction sets one entry aside.
type Correction struct {
	Schema       string       `json:"schema"`
	CapabilityID string       `json:"capability_id"`
	Tier         scoring.Tier `json:"tier"`
	SetsAside    string       `json:"sets_aside"`
	Reason       string       `json:"reason"`
	At           time.Time    `json:"at"`
}

// Withholding says that some bytes are no longer served, or were never kept.
type Withholding struct {
	Schema   string    `json:"schema"`
	Evidence string    `json:"evidence"`
	Reason   string    `json:"reason"`
	At       time.Time `json:"at"`
}

// OriginProof says that a counter-probe's hash was seen on the seller's origin.
type OriginProof struct {
	Schema       string    `json:"schema"`
	CounterProbe string    `json:"counter_probe"`
	URL          string    `json:"url"`
	SeenAt       time.Time `json:"seen_at"`
}

// Restart says why the log goes on under a new name. It follows the leaves that were kept.
type Restart struct {
	Schema     string `json:"schema"`
	Name       string `json:"name"`
	Previous   string `json:"previous"`
	KeptLeaves int64  `json:"kept_leaves"`
	// LostCheckpoint is the largest known checkpoint of the previous log, if one is known.
	LostCheckpoint string    `json:"lost_checkpoint,omitempty"`
	Reason         string    `json:"reason"`
	At             time.Time `json:"at"`
}

// Names lists the names that the log has had, the current one first.
type Names struct {
	Items []Named `json:"items" nullable:"false"`
}

// Named is the log under one name.
type Named struct {
	Name   string `json:"name" doc:"The first line of its checkpoints, which witnesses call the origin."`
	Key    string `json:"key,omitempty" doc:"The log's own verifier key, to register with a witness."`
	Notice string `json:"notice,omitempty" doc:"The hash of the document that says why the log before it ended."`
}
