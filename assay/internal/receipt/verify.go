package receipt

import (
	"fmt"
	"slices"
)

// Result is the outcome of one check.
type Result string

// A check is skipped when there is nothing to check it with.
const (
	Pass    Result = "pass"
	Fail    Result = "fail"
	Skipped Result = "skipped"
)

// Check is one question about a receipt, and its answer.
type Check struct {
	Name   string `json:"name"`
	Result Result `json:"result"`
	Detail string `json:"detail"`
}

// Checks are the checks of one receipt.
type Checks []Check

// OK reports whether no check failed.
func (cs Checks) OK() bool {
	return !slices.ContainsFunc(cs, func(c Check) bool { return c.Result == Fail })
}

// Verify makes the checks that need no chain: jws, hash, kid, agent, merkle,
// promptCommit and outputCommit. They show that s agrees with itself. That its
// key is the host's, and that its root was anchored, only the chain can show.
func Verify(s Saved) Checks {
	r, unreadable := Decode(s.JWS)
	var checks Checks
	for _, c := range []struct {
		name string
		run  func(Saved, Receipt) (Result, string)
	}{
		{"jws", checkSignature}, {"hash", checkHash}, {"kid", checkKeyID}, {"agent", checkAgent},
		{"merkle", checkProof}, {"promptCommit", checkPrompt}, {"outputCommit", checkOutput},
	} {
		check := Check{c.name, Skipped, "the JWS could not be read"}
		if unreadable == nil {
			check.Result, check.Detail = c.run(s, r)
		} else if c.name == "jws" {
			check.Result, check.Detail = Fail, unreadable.Error()
		}
		checks = append(checks, check)
	}
	return checks
}

func checkSignature(s Saved, _ Receipt) (Result, string) {
	signed, err := parseJWS(s.JWS)
	if err != nil {
		return Fail, err.Error()
	}
	kid := signed.Signatures[0].Header.KeyID
	key, err := s.JWKS.Find(kid)
	if err != nil {
		return Fail, err.Error()
	}
	if _, err := signed.Verify(key); err != nil {
		return Fail, "the signature is not that of key " + kid
	}
	return Pass, "signed by key " + kid
}

func checkHash(s Saved, r Receipt) (Result, string) {
	switch {
	case s.Body != nil && !r.HasBody(s.Body):
		return Fail, "body is not the one that was signed"
	case s.ReceiptHash == nil:
		return Skipped, "no receiptHash is given"
	case *s.ReceiptHash != r.Hash:
		return Fail, fmt.Sprintf("the signed body hashes to %s, not to receiptHash", r.Hash)
	}
	return Pass, "receiptHash is that of the signed body"
}

func checkKeyID(s Saved, r Receipt) (Result, string) {
	signed, err := parseJWS(s.JWS)
	if err != nil {
		return Fail, err.Error()
	}
	if kid := signed.Signatures[0].Header.KeyID; kid != r.Body.Host.KeyID {
		return Fail, fmt.Sprintf("the JWS names key %q, and the body %q", kid, r.Body.Host.KeyID)
	}
	return Pass, "the body names the key that signed it"
}

func checkAgent(s Saved, r Receipt) (Result, string) {
	chainID, agent, err := r.Body.Host.Agent()
	switch {
	case err != nil:
		return Fail, err.Error()
	case s.ChainID != nil && *s.ChainID != chainID:
		return Fail, fmt.Sprintf("chainId is %d, but the signed body names %s", *s.ChainID, r.Body.Host.AgentID)
	case s.Anchor != nil && s.Anchor.AgentID != agent:
		return Fail, fmt.Sprintf("the anchor is agent %d's, but the signed body names %s", s.Anchor.AgentID, r.Body.Host.AgentID)
	}
	return Pass, "names " + r.Body.Host.AgentID + " throughout"
}

func checkProof(s Saved, r Receipt) (Result, string) {
	switch {
	case s.Anchor == nil:
		return Skipped, "no anchor is given"
	case Root(r.Hash, s.Anchor.Proof) != s.Anchor.Root:
		return Fail, "the proof does not lead from the receipt to the root"
	}
	return Pass, "the proof leads to root " + s.Anchor.Root.Hex()
}

func checkPrompt(s Saved, r Receipt) (Result, string) {
	if s.Salt == nil || s.Messages == nil {
		return Skipped, "needs salt and messages"
	}
	if commit, err := s.Salt.RequestCommit(s.Messages, r.Body.Req.Params); err != nil || commit != r.Body.Req.Commit {
		return Fail, "the host did not sign for these messages with this salt"
	}
	return Pass, "the host signed for these messages"
}

func checkOutput(s Saved, r Receipt) (Result, string) {
	if s.Salt == nil || s.Output == nil {
		return Skipped, "needs salt and output"
	}
	if s.Salt.OutputCommit(*s.Output) != r.Body.Res.Commit {
		return Fail, "the host did not sign for this output with this salt"
	}
	return Pass, "the host signed for this output"
}
