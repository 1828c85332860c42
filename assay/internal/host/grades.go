package host

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/host/store"
	"github.com/teppi/teppi/assay/internal/onchain"
)

const (
	maxVerifiers = 64
	// Each look-up spends the owner's RPC quota.
	lookupsPerClient = 3600
)

type gradeAnswer struct {
	Status    grade.Status    `json:"status"`
	Model     string          `json:"model"`
	Host      string          `json:"host"`
	HostKey   common.Hash     `json:"hostKey"`
	Grade     *postedGrade    `json:"grade"`
	Verifier  *string         `json:"verifier"`
	Reference *referenceGrade `json:"reference"`
	Reproduce gradeCall       `json:"reproduce"`
}

type postedGrade struct {
	Passed    uint32      `json:"passed"`
	Total     uint32      `json:"total"`
	CiLowBps  uint16      `json:"ciLowBps"`
	CiHighBps uint16      `json:"ciHighBps"`
	Evidence  common.Hash `json:"evidence"`
	Checks    common.Hash `json:"checks"`
	RefModel  common.Hash `json:"refModel"`
	T         uint64      `json:"t"`
}

type referenceGrade struct {
	HostKey   common.Hash `json:"hostKey"`
	CiLowBps  uint16      `json:"ciLowBps"`
	CiHighBps uint16      `json:"ciHighBps"`
	T         uint64      `json:"t"`
}

type gradeCall struct {
	Kind     string `json:"kind"`
	Address  string `json:"address"`
	Function string `json:"function"`
	Args     []any  `json:"args"` // of mixed types
}

type gradeQuery struct {
	model, host string
	hostKey     common.Hash
	reference   *common.Hash
	trusted     []common.Address
}

func readGradeQuery(c echo.Context) (q gradeQuery, err error) {
	get := func(name string) string { return strings.TrimSpace(c.QueryParam(name)) }
	if q.model, q.host = get("model"), get("host"); q.model == "" {
		return q, badRequest("model is required")
	}
	if q.hostKey, err = grade.HostKey(q.host); err != nil {
		return q, badRequest("host: " + err.Error())
	}
	if name := get("reference"); name != "" {
		key, err := grade.HostKey(name)
		if err != nil {
			return q, badRequest("reference: " + err.Error())
		}
		q.reference = &key
	}
	for text := range strings.SplitSeq(strings.Join(c.QueryParams()["verifiers"], ","), ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		address, err := onchain.ParseAddress(text)
		if err != nil {
			return q, badRequest("verifiers: " + err.Error())
		}
		q.trusted = append(q.trusted, address)
	}
	if len(q.trusted) == 0 || len(q.trusted) > maxVerifiers {
		return q, badRequest(fmt.Sprintf("verifiers must be 1 to %d comma-separated addresses", maxVerifiers))
	}
	return q, nil
}

func (h *Host) grade(c echo.Context) error {
	q, err := readGradeQuery(c)
	if err != nil {
		return err
	}
	if err := h.admit(c, "grade look-up", store.Limit{Kind: "grade", PerClient: lookupsPerClient}); err != nil {
		return err
	}
	ctx, model := c.Request().Context(), grade.ID(q.model)
	g, by, err := h.gradeOf(ctx, model, q.hostKey, q.trusted)
	if err != nil {
		return h.unread(err)
	}
	var reference *grade.Grade
	if q.reference != nil {
		if reference, _, err = h.gradeOf(ctx, model, *q.reference, q.trusted); err != nil {
			return h.unread(err)
		}
	}

	trusted := make([]string, len(q.trusted))
	for i, address := range q.trusted {
		trusted[i] = address.Hex()
	}
	a := gradeAnswer{
		Status: grade.StatusOf(g, reference, h.config.Clock.Now()), Model: q.model, Host: q.host, HostKey: q.hostKey,
		Reproduce: gradeCall{"contract-call", h.chain.Verifiers.Hex(), "gradeOf(bytes32,bytes32,address[])", []any{model, q.hostKey, trusted}},
	}
	if g != nil {
		a.Grade, a.Verifier = &postedGrade{g.Passed, g.Total, g.CiLowBps, g.CiHighBps, g.Evidence, g.Checks, g.RefModel, g.T}, new(by.Hex())
	}
	if reference != nil {
		a.Reference = &referenceGrade{reference.HostKey, reference.CiLowBps, reference.CiHighBps, reference.T}
	}
	return c.JSON(http.StatusOK, a)
}

// gradeOf returns a nil grade if none of the verifiers has posted one.
func (h *Host) gradeOf(ctx context.Context, model, hostKey common.Hash, trusted []common.Address) (*grade.Grade, common.Address, error) {
	posted, err := h.chain.GradeOf(ctx, model, hostKey, trusted)
	if err != nil || posted.By == (common.Address{}) {
		return nil, posted.By, err
	}
	g := posted.Grade
	return &grade.Grade{
		Model: g.Model, HostKey: g.HostKey, Checks: g.Checks, Passed: g.Passed, Total: g.Total,
		CiLowBps: g.CiLowBps, CiHighBps: g.CiHighBps, RefModel: g.RefModel, Evidence: g.Evidence, T: g.T,
	}, posted.By, nil
}
