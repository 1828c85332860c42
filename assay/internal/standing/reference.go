package standing

import (
	"context"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/onchain"
)

// quantizations are the endings that OpenRouter's tags take after a provider's name.
var quantizations = []string{"", "/int4", "/int8", "/fp4", "/mxfp4", "/fp6", "/fp8", "/fp16", "/bf16", "/fp32"}

// FindReference fills in a missing reference with the one that the host's grade names.
//
// A grade holds only the hash of its reference's tag. For a direct or ERC-8004 reference
// that is its host key. For one of OpenRouter's it is not, so the tag must be guessed:
// the candidates are the given tags, and the usual tags of the model's maker.
func (q Question) FindReference(ctx context.Context, chain *onchain.Client, s *Standing, tags ...string) (err error) {
	if s.Grade == nil || s.Reference != nil || q.Reference != (common.Hash{}) || s.Grade.RefModel == (common.Hash{}) {
		return nil
	}
	maker, _, _ := strings.Cut(q.modelID, "/")
	for _, ending := range quantizations {
		tags = append(tags, maker+ending)
	}
	key, name := s.Grade.RefModel, s.Grade.RefModel.Hex()
	for _, tag := range tags {
		if grade.ID(tag) != s.Grade.RefModel {
			continue
		}
		name = tag
		if !grade.IsHostName(tag) {
			name = "openrouter:" + tag
		}
		key = grade.ID(name)
	}
	if s.Reference, _, err = Newest(ctx, chain, q.Model, key, q.Trusted...); s.Reference != nil {
		s.Found = name
	}
	return err
}

// Status is the published rule with additions. The floor applies unless the reader named a reference
// that has a grade. A host that refuses a kind of case fails, and one that left a kind untested cannot pass.
func (s Standing) Status(floor uint16, omitted bundle.Omissions, now time.Time) grade.Status {
	status := grade.StatusAbove(floor, s.Grade, s.Reference, now)
	switch {
	case status == grade.Unknown || status == grade.Fail:
		return status
	case len(omitted.Refusals) > 0:
		return grade.Fail
	case s.Found != "":
		status = grade.StatusAbove(floor, s.Grade, nil, now)
	}
	if status == grade.Pass && len(omitted.Gaps) > 0 {
		return grade.Warn
	}
	return status
}
