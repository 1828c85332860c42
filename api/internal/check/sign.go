package check

import (
	"github.com/teppi/teppi/internal/digest"
	"github.com/teppi/teppi/internal/signing"
	"github.com/teppi/teppi/scorecard"
)

func sign(key signing.Key, a *scorecard.Answer) (data []byte, err error) {
	a.SigningKeyID = key.ID
	if a.Signature, err = signing.Sign(key, a); err != nil {
		return nil, err
	}
	return digest.Canonical(a)
}
