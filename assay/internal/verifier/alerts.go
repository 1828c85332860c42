package verifier

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/internal/db/postgres"
)

const deliveryTimeout = 10 * time.Second

// Alert is what a webhook is posted.
type Alert struct {
	Kind  string `json:"kind"`
	Text  string `json:"text"`
	Model string `json:"model,omitempty"`
	Host  string `json:"host,omitempty"`
	Link  string `json:"link,omitempty"`
}

// Chat services act on <…> in a message, and strangers' text gets into ours.
var unmarked = strings.NewReplacer("<", "‹", ">", "›")

// raise logs an alert and queues it for contact, or for the operator, once for each key.
func (s *Schedule) raise(ctx context.Context, key, contact string, a Alert) error {
	a.Text = unmarked.Replace(a.Text)
	added, err := s.DB.Exec(ctx, `INSERT INTO assay_alerts (key, at, body, contact) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		key, s.Clock.Now(), a, contact)
	if added.RowsAffected() == 1 && contact == "" {
		s.Log.Warn(a.Text, "alert", a.Kind)
	}
	return err
}

func (s *Schedule) alertOverdue(ctx context.Context) error {
	newest, err := s.Newest(ctx)
	for _, g := range newest {
		if r := g.Result; s.Clock.Now().Sub(r.Time()) > Overdue {
			err = errors.Join(err, s.raise(ctx, fmt.Sprint("overdue/", g.ID), "", Alert{
				Kind: "grade_overdue", Model: r.ModelID, Host: r.Host,
				Text: fmt.Sprintf("The grade of %s for %s is over 5 days old, and reads unknown after %s.", r.Host, r.ModelID,
					r.Time().Add(grade.Life).Format(time.RFC3339)),
			}))
		}
	}
	return err
}

func (s *Schedule) alertNotices(ctx context.Context) error {
	notices, err := s.Notices(ctx)
	for _, n := range notices {
		r := n.Result
		if len(n.Replies) > 0 {
			err = errors.Join(err, s.raise(ctx, fmt.Sprint("reply/", n.ID, "/", len(n.Replies)), "", Alert{
				Kind: "reply", Model: r.ModelID, Host: r.Host, Link: n.Link,
				Text: fmt.Sprintf("%s has replied about %s: %s", r.Host, r.ModelID, n.Link),
			}))
		}
		if n.Closed {
			continue
		}
		finding := fmt.Sprintf("passed %d of %d checks of %s, which is below the reference", r.Passed, r.Total, r.ModelID)
		if len(r.Refusals) > 0 {
			finding = fmt.Sprintf("refuses kinds of case that the reference of %s answers (%s), which counts as below it", r.ModelID, r.Refused())
		}
		a := Alert{Kind: "below_reference", Model: r.ModelID, Host: r.Host, Link: n.Link, Text: fmt.Sprintf(
			"%s %s. It is graded again after %s, and that grade is posted. Its logs, and a form for its reply: %s",
			r.Host, finding, n.ReplyBy.Format(time.RFC3339), n.Link)}
		err = errors.Join(err, s.raise(ctx, fmt.Sprint("notice/", n.ID), "", a))
		for _, plan := range s.Plans {
			if contact := plan.Contact(r.Host); plan.Model == r.ModelID && contact != "" {
				err = errors.Join(err, s.raise(ctx, fmt.Sprint("contact/", n.ID), contact, a))
			}
		}
	}
	return err
}

// deliver sends each waiting alert, at least once, for as long as a host has to reply.
func (s *Schedule) deliver(ctx context.Context) error {
	type waiting struct {
		Key, Contact string
		Body         json.RawMessage
	}
	return pgx.BeginFunc(ctx, s.DB, func(lock pgx.Tx) error {
		if err := postgres.Lock(ctx, lock, postgres.LockAssayAlerts); err != nil {
			return err
		}
		alerts, err := postgres.All[waiting](ctx, s.DB, `
			SELECT key, contact, body FROM assay_alerts WHERE NOT delivered AND at > $1 ORDER BY at, key`, s.Clock.Now().Add(-replyTime))
		if err != nil {
			return err
		}
		down := map[string]bool{"": true}
		for _, a := range alerts {
			to := cmp.Or(a.Contact, s.AlertURL)
			if down[to] {
				continue
			}
			if err := s.send(ctx, to, a.Body); err != nil {
				down[to] = true
				s.Log.Warn("an alert was not delivered, and will be sent again", "alert", a.Key, "why", err)
			} else if _, err := s.DB.Exec(ctx, `UPDATE assay_alerts SET delivered = true WHERE key = $1`, a.Key); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Schedule) send(ctx context.Context, to string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	// A host's webhook could redirect us into our own network.
	client := *s.Client
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // a webhook's URL is its secret
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("HTTP %d", response.StatusCode)
	}
	return nil
}
