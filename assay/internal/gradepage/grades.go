package gradepage

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/standing"
	"github.com/teppi/teppi/assay/internal/verifier"
)

type gradesView struct {
	frame
	Verifier, Registry common.Address
	ChainID            uint64
	Models             []model
}

type model struct {
	ID   string
	Rows []row
}

type row struct {
	bundle.Result
	Status  grade.Status
	Overdue bool
	Bar     bar
	Replies []verifier.Reply
	// OnChain is the status by the published rule, which knows nothing of unanswered cases.
	OnChain  grade.Status
	Commands commands
}

// Run is the name of the row's evidence, without its extension.
func (r row) Run() string { return fmt.Sprintf("%x", r.Evidence) }

// IsReference reports whether others in its run were compared with this host.
func (r row) IsReference() bool { return r.Host == r.ReferenceHost }

// bar places an interval on a scale of 0 to 100%. Mark is the reference's lower end.
type bar struct{ Low, Width, Point, Mark string }

func barOf(g grade.Grade, reference *grade.Grade) bar {
	b := bar{
		Low: grade.Percent(g.CiLowBps), Width: grade.Percent(g.CiHighBps - g.CiLowBps),
		Point: grade.Percent(uint16(uint64(g.Passed) * 10000 / uint64(g.Total))),
	}
	if reference != nil {
		b.Mark = grade.Percent(reference.CiLowBps)
	}
	return b
}

// grades shows what a reader who trusts this verifier alone finds on the chain.
func (s *Site) grades(w http.ResponseWriter, r *http.Request) error {
	v := s.Verifier
	newest, err := v.Newest(r.Context())
	if err != nil {
		return err
	}
	notices, err := v.Notices(r.Context())
	if err != nil {
		return err
	}
	view := gradesView{
		frame: frame{"Grades", s.Banner, "."}, Verifier: v.Wallet.Address, Registry: v.Chain.Verifiers, ChainID: v.Chain.ChainID,
	}
	now := v.Clock.Now()
	for _, g := range newest {
		result := g.Result
		var reference *grade.Grade
		if i := slices.IndexFunc(newest, func(o verifier.Grade) bool {
			return o.Result.ModelID == result.ModelID && o.Result.Host == result.ReferenceHost
		}); i >= 0 {
			reference = &newest[i].Result.Grade
		}
		one := row{
			Result: result, Status: standing.Standing{Grade: &result.Grade, Reference: reference}.Status(0, result.Omissions, now),
			OnChain: grade.StatusOf(&result.Grade, reference, now),
			Overdue: now.Sub(result.Time()) > verifier.Overdue, Bar: barOf(result.Grade, reference),
		}
		one.Commands = one.commands(v)
		if i := slices.IndexFunc(notices, func(n verifier.Notice) bool { return g.NoticeID != nil && n.ID == *g.NoticeID }); i >= 0 {
			one.Replies = notices[i].Replies
		}
		if n := len(view.Models); n == 0 || view.Models[n-1].ID != result.ModelID {
			view.Models = append(view.Models, model{ID: result.ModelID})
		}
		last := &view.Models[len(view.Models)-1]
		last.Rows = append(last.Rows, one)
	}
	for _, m := range view.Models {
		slices.SortStableFunc(m.Rows, func(a, b row) int { return cmp.Compare(b.rank(), a.rank()) })
	}
	return render(w, http.StatusOK, "grades.html", view)
}

// rank puts the reference first, then recent grades by their worst case, with those that fail last.
func (r row) rank() int {
	switch {
	case r.Status == grade.Unknown:
		return -20000
	case r.Status == grade.Fail:
		return int(r.CiLowBps) - 10001
	case r.IsReference():
		return 10001
	}
	return int(r.CiLowBps)
}
