package gradepage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/suite"
	"github.com/teppi/teppi/assay/internal/verifier"
)

const (
	// maxForm has room for a reply well over its limit, which is then handed back to be shortened.
	maxForm = 256 << 10
	// shownFaults is how many failed or unanswered cases the page lists; the logs have all.
	shownFaults = 40
)

type noticeView struct {
	frame
	verifier.Notice
	Token          string
	Own, Reference row
	Faults         []bundle.Line
	MaxReply       int
	// Lapsed is set once the time to reply has run out.
	Lapsed bool
	// Problem is why Draft was not kept.
	Problem, Draft string
}

func (s *Site) open(ctx context.Context, token string) (n verifier.Notice, grades *bundle.Grades, contents *bundle.Contents, err error) {
	if n, err = s.Verifier.Notice(ctx, token); err != nil {
		return n, nil, nil, err
	}
	sealed, err := s.Verifier.Evidence(ctx, n)
	if err != nil {
		return n, nil, nil, err
	}
	contents, err = bundle.Open(sealed.Bundle)
	return n, sealed.Grades, contents, err
}

func (s *Site) notice(w http.ResponseWriter, r *http.Request) error {
	return s.showNotice(w, r, http.StatusOK, "", "")
}

func (s *Site) showNotice(w http.ResponseWriter, r *http.Request, status int, problem, draft string) error {
	token := r.PathValue("token")
	n, grades, contents, err := s.open(r.Context(), token)
	if err != nil {
		return err
	}
	reference := grades.Results(contents)[0]
	view := noticeView{
		frame: frame{"Notice to " + n.Result.Host, s.Banner, ".."}, Notice: n, Token: token, MaxReply: verifier.MaxReply, Problem: problem,
		Draft: draft, Lapsed: !s.Verifier.Clock.Now().Before(n.ReplyBy),
		Own: row{Result: n.Result, Status: grade.Fail, Bar: barOf(n.Result.Grade, &reference.Grade)},
		Reference: row{
			Result: reference, Status: grade.StatusOf(&reference.Grade, nil, reference.Time()), Bar: barOf(reference.Grade, &reference.Grade),
		},
	}
	for _, l := range contents.Of(n.Result.Tag) {
		if (l.Answered() && !l.OK || l.Ignored()) && len(view.Faults) < shownFaults {
			view.Faults = append(view.Faults, l)
		}
	}
	w.Header().Set("X-Robots-Tag", "noindex")
	return render(w, status, "notice.html", view)
}

func (s *Site) reply(w http.ResponseWriter, r *http.Request) error {
	n, err := s.Verifier.Notice(r.Context(), r.PathValue("token"))
	if err != nil {
		return err
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	if err := r.ParseForm(); err != nil {
		problem := fmt.Sprintf("%v: send a form with a field named reply, of at most %d characters (%v)",
			verifier.ErrReply, verifier.MaxReply, err)
		return s.showNotice(w, r, http.StatusBadRequest, problem, "")
	}
	draft := r.PostFormValue("reply")
	if err := s.Verifier.Reply(r.Context(), n, draft); errors.Is(err, verifier.ErrReply) {
		return s.showNotice(w, r, http.StatusBadRequest, err.Error(), draft)
	} else if err != nil {
		return err
	}
	w.Header().Set("Location", r.PathValue("token")+"#replies")
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

// logs serves the host's own lines, each with the request that it answers.
func (s *Site) logs(w http.ResponseWriter, r *http.Request) error {
	n, _, contents, err := s.open(r.Context(), r.PathValue("token"))
	if err != nil {
		return err
	}
	requests := map[string]*suite.Request{}
	if p := contents.Provenance; p != nil && p.Suite != nil {
		for _, c := range p.Suite.Cases {
			requests[c.Name] = new(c.Request(n.Result.ModelID))
		}
	}
	var logs []byte
	for _, l := range contents.Of(n.Result.Tag) {
		line, err := json.Marshal(struct {
			bundle.Line
			Request *suite.Request `json:"request,omitempty"`
		}{l, requests[l.Case]})
		if err != nil {
			return err
		}
		logs = append(append(logs, line...), '\n')
	}
	file{"application/jsonl", "logs.jsonl", logs}.download(w)
	return nil
}
