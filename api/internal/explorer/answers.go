package explorer

import (
	"context"
	"encoding/json"
	"net/url"

	"github.com/teppi/teppi/api/internal/counterprobe"
	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
)

const answersShown = 3

// answers is a page of the counter-probes to one entry.
type answers struct {
	Items       []answer
	First, Next string
}

type answer struct {
	counterprobe.Item
	// Claims is the filer's own verdict, in our words. It is empty if it is none that we know.
	Claims string
	Run    exchange
}

func (x *explorer) readAnswers(ctx context.Context, hash string, at *url.URL) (a answers, err error) {
	after := at.Query().Get("after")
	page, err := counterprobe.List(ctx, x.DB, counterprobe.Filter{Answers: hash}, after, answersShown)
	if err != nil {
		return a, err
	}
	for _, item := range page.Items {
		var theirs judge.Entry
		if err := json.Unmarshal(item.Entry, &theirs); err != nil {
			return a, err
		}
		run := exchange{Request: look.ShowMessage("Request", "", item.Request), Response: look.ShowMessage("Response", "", item.Response)}
		shown := answer{Item: item, Run: run}
		// A reason that is not one of ours is a stranger's sentence, and must not read as ours.
		if len(theirs.Reasons) > 0 {
			shown.Claims = findings.Reasons.Get(theirs.Reasons[0]).Meaning
		}
		a.Items = append(a.Items, shown)
	}
	if page.Next != nil {
		a.Next = linkWith(at, "after", *page.Next)
	}
	if after != "" {
		a.First = linkWith(at, "after", "")
	}
	return a, nil
}
