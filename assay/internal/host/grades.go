package host

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/host/store"
	"github.com/teppi/teppi/assay/internal/standing"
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
	standing.Question
	model, host string
}

func readGradeQuery(c echo.Context) (q gradeQuery, err error) {
	q.model = strings.TrimSpace(c.QueryParam("model"))
	q.host = strings.TrimSpace(c.QueryParam("host"))
	verifiers := strings.Fields(strings.ReplaceAll(strings.Join(c.QueryParams()["verifiers"], ","), ",", " "))
	if q.Question, err = standing.Parse(q.model, q.host, c.QueryParam("reference"), verifiers); err != nil {
		return q, badRequest(err.Error())
	}
	if len(q.Trusted) > maxVerifiers {
		return q, badRequest(fmt.Sprintf("name at most %d verifiers", maxVerifiers))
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
	s, err := q.Ask(c.Request().Context(), h.chain)
	if err != nil {
		return h.unread(err)
	}
	g, reference := s.Grade, s.Reference

	trusted := make([]string, len(q.Trusted))
	for i, address := range q.Trusted {
		trusted[i] = address.Hex()
	}
	a := gradeAnswer{
		Status: grade.StatusOf(g, reference, h.config.Clock.Now()), Model: q.model, Host: q.host, HostKey: q.Host,
		Reproduce: gradeCall{"contract-call", h.chain.Verifiers.Hex(), "gradeOf(bytes32,bytes32,address[])", []any{q.Model, q.Host, trusted}},
	}
	if g != nil {
		a.Grade = &postedGrade{g.Passed, g.Total, g.CiLowBps, g.CiHighBps, g.Evidence, g.Checks, g.RefModel, g.T}
		a.Verifier = new(s.Verifier.Hex())
	}
	if reference != nil {
		a.Reference = &referenceGrade{reference.HostKey, reference.CiLowBps, reference.CiHighBps, reference.T}
	}
	return c.JSON(http.StatusOK, a)
}
