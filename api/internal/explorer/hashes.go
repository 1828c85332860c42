package explorer

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/standings"
)

var (
	// hashForm takes the start of a hash too, as the pages print it.
	hashForm              = regexp.MustCompile(`^(?:sha256:)?([0-9a-f]{8,64})(?:…|\.\.\.)?$`)
	evmTransactionForm    = regexp.MustCompile(`^(?:0x)?([0-9a-f]{64})$`)
	solanaTransactionForm = regexp.MustCompile(`^[1-9A-HJ-NP-Za-km-z]{64,88}$`)

	leavesPage = newPage[leavesView]("leaves")
)

type leavesView struct {
	Query  string
	Leaves []logdoc.Leaf
}

// searchHash answers a search for a hash or a transaction, and reports whether it was one.
func (x *explorer) searchHash(ctx context.Context, c echo.Context, query string) (shown bool, err error) {
	v := leavesView{Query: query}
	lower := strings.ToLower(query)
	hash := hashForm.FindStringSubmatch(lower)
	if hash != nil {
		if v.Leaves, err = standings.LeavesByHash(ctx, x.DB, hash[1]); err != nil {
			return false, err
		}
	}
	transaction := ""
	if evm := evmTransactionForm.FindStringSubmatch(lower); evm != nil {
		transaction = "0x" + evm[1]
	} else if solanaTransactionForm.MatchString(query) {
		transaction = query
	}
	if len(v.Leaves) == 0 && transaction != "" {
		if v.Leaves, err = standings.LeavesByTransaction(ctx, x.DB, transaction); err != nil {
			return false, err
		}
	}
	switch {
	case len(v.Leaves) == 1:
		return true, c.Redirect(http.StatusSeeOther, leafLink(v.Leaves[0]))
	case len(v.Leaves) > 1:
		return true, leavesPage.Write(c.Response(), http.StatusOK, v)
	case hash != nil && len(hash[1]) == 64:
		// A transcript or a schema is evidence that the log does not list.
		if _, err := evidence.GetPublic(ctx, x.DB, "sha256:"+hash[1]); err == nil {
			return true, c.Redirect(http.StatusSeeOther, "/v1/evidence/"+hash[1])
		} else if !errors.Is(err, evidence.ErrUnknown) && !isGone(err) {
			return false, err
		}
	case transaction == "":
		return false, nil
	}
	return true, rest.NotFound("no published probe, scorecard or payment has this hash. " +
		"A paid probe may be published some time after its payment")
}

func isGone(err error) bool {
	_, gone := errors.AsType[*evidence.GoneError](err)
	return gone
}

// leafLink is the page that shows a document of the log.
func leafLink(l logdoc.Leaf) string {
	switch {
	case l.Kind == logdoc.KindEntry, l.Kind == logdoc.KindExtraEntry:
		return "/probes/" + digits(l.Hash)
	case l.CapabilityID == "":
		return "/v1/evidence/" + l.Hash
	case l.Tier == "":
		return "/capabilities/" + l.CapabilityID
	}
	return "/capabilities/" + l.CapabilityID + "?tier=" + describeTier(l.Tier).Slug
}

func describeDocument(kind logdoc.Kind) string {
	switch kind {
	case logdoc.KindEntry:
		return "Probe result"
	case logdoc.KindExtraEntry:
		return "Probe result, outside the schedule"
	case logdoc.KindCard:
		return "Scorecard"
	}
	return strings.TrimSuffix(look.Sentence(strings.ReplaceAll(string(kind), "_", " ")), ".")
}
