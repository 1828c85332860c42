package logdoc

import "encoding/json"

const (
	// MaxFilingBytes is the longest counter-probe.
	MaxFilingBytes = 1 << 20
	// ProofPath is where a seller publishes the hashes of its counter-probes.
	ProofPath = "/.well-known/teppi-counter-probe.txt"
)

// Filing is a counter-probe: a seller's own run, in answer to one of our entries.
// Its evidence hash is that of its RFC 8785 form.
type Filing struct {
	Answers  string          `json:"answers" doc:"The hash of the probe result that it answers."`
	Entry    json.RawMessage `json:"entry" doc:"The seller's own probe result, as teppi.entry.v1."`
	Request  []byte          `json:"request" doc:"The seller's request, as an HTTP/1.1 message."`
	Response []byte          `json:"response"`
}

// Filed is the answer to a filing.
type Filed struct {
	ID           string `json:"id"`
	EvidenceHash string `json:"evidence_hash"`
	OriginProven bool   `json:"origin_proven"`
	// ProofURL is where the evidence hash is looked for, on a line of its own.
	ProofURL string `json:"proof_url"`
}
