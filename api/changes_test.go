package api_test

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/internal/watch"
	"github.com/teppi/teppi/scorecard"
)

type changePage struct {
	Items  []watch.Change
	Next   *string
	Resume string
}

func (s *site) changes(query string) changePage {
	return read[changePage](s.get("/v1/changes?" + query))
}

func (p changePage) summary() string {
	var all []string
	for _, c := range p.Items {
		all = append(all, fmt.Sprint(c.Change, " ", c.Code))
	}
	return strings.Join(all, "; ")
}

func TestChangesAreListedAndSent(t *testing.T) {
	s := newSite(t)
	listen := func(lists string) watcher {
		url, notices := s.receiver(always(http.StatusOK))
		w := decode[watcher](t, s.do(http.MethodPost, "/v1/watchers", fmt.Sprintf(`{"url":%q,%s}`, url, lists)).is(http.StatusCreated).body)
		w.notices = notices
		return w
	}
	// These subscribe before the catalog has the endpoint.
	byURL := listen(`"urls":["https://SHOP.example/a?key=hunter2"]`)
	byHost := listen(`"hosts":["Shop.Example"]`)
	c := s.Add("https://shop.example/a", "")
	other := s.Add("https://other.example:8443/a", "")
	hidden := s.Add("https://shop.example/hidden", "")
	byAll := listen(fmt.Sprintf(`"urls":[%q],"hosts":["shop.example"],"capability_ids":[%q]`, c.URL, c.ID))
	pgtest.Exec(t, s.DB, `UPDATE capabilities SET asked = true, undeclared = true, pay = false WHERE id = $1`, hidden.ID)
	equal(t, "places with a query", pgtest.Value[int](t, s.DB, `SELECT count(*) FROM watched_places WHERE place LIKE '%hunter2%'`), 0)

	s.Days(1, recordtest.Call{}, c, other, hidden)
	s.Review()
	empty := s.changes("")
	equal(t, "changes after a first probe", empty.summary(), "")
	s.Days(2, recordtest.Call{Down: true}, c, hidden)
	s.Review()
	s.Days(1, recordtest.Call{Quote: 900}, c, other, hidden)
	s.Review()
	s.Days(1, recordtest.Call{Quote: 900, PayTo: otherPayee}, c, hidden)
	s.Review()

	const (
		price = "price_changed price_changed"
		payee = "payee_changed payee_changed"
		ofC   = "defect_appeared unreachable; defect_cleared unreachable; " + price + "; " + payee
	)
	for query, want := range map[string]string{
		"capability_id=" + c.ID: ofC, "host=SHOP.example": ofC, "capability_id=" + hidden.ID: "",
		"host=other.example": price, "host=other.example:8443": price, "host=other.example:9": "", "host=example": "",
		"payee=" + strings.ToUpper(otherPayee): payee, "host=shop.example&payee=" + recordtest.Payee: ofC,
	} {
		equal(t, query, s.changes(query).summary(), want)
	}
	listed := s.changes("capability_id=" + c.ID).Items
	equal(t, "the URL", listed[2].URL, c.URL)
	equal(t, "the sentence", listed[2].Says, "Its price has changed from $0.001 to $0.0009.")
	for name, w := range map[string]watcher{"a URL": byURL, "a host": byHost, "all three": byAll} {
		sent := map[int64]string{}
		for _, document := range w.notices.all() {
			signed, err := s.keys().Verify([]byte(document), scorecard.ForCards)
			s.must(err)
			n := decode[scorecard.Notice](t, signed)
			sent[n.ChangeID] = n.URL + n.Code + n.Says
		}
		equal(t, "notices to a watcher of "+name, len(w.notices.all()), len(listed))
		for _, change := range listed {
			equal(t, "a notice to a watcher of "+name, sent[change.ID], change.URL+change.Code+change.Says)
		}
	}

	page := s.changes("limit=2&cursor=" + empty.Resume)
	paged := page
	for page.Next != nil {
		page = s.changes("limit=2&cursor=" + *page.Next)
		paged.Items = append(paged.Items, page.Items...)
	}
	equal(t, "all pages", paged.summary(), s.changes("").summary())
	equal(t, "changes after the last page", s.changes("cursor="+page.Resume).summary(), "")
	equal(t, "the cursor after an empty page", s.changes("cursor="+page.Resume).Resume, page.Resume)

	type link struct {
		Rel  string `xml:"rel,attr"`
		Href string `xml:"href,attr"`
	}
	type feed struct {
		XMLName xml.Name `xml:"http://www.w3.org/2005/Atom feed"`
		Links   []link   `xml:"link"`
		Says    []string `xml:"entry>summary"`
	}
	var first, second feed
	answer := s.get("/v1/changes?host=shop.example&limit=1", "Accept: application/atom+xml").is(http.StatusOK)
	equal(t, "the media type", answer.header.Get("Content-Type"), "application/atom+xml")
	s.must(xml.Unmarshal(answer.body, &first))
	equal(t, "the feed's first page", strings.Join(first.Says, " "), listed[3].Says)
	s.must(xml.Unmarshal(s.get(strings.TrimPrefix(first.Links[1].Href, recordtest.Origin)).body, &second))
	equal(t, "its next page", strings.Join(second.Says, " "), listed[2].Says+" "+listed[1].Says+" "+listed[0].Says)

	s.get("/v1/changes?cursor=x").refuses(400, "bad_request", "cursor")
	s.get("/v1/changes?host=https://shop.example").refuses(400, "bad_request", "not a host")
	s.get("/v1/changes?capability_id=shop").refuses(400, "bad_request", "capability_id")
	s.do(http.MethodPost, "/v1/watchers", `{"url":"http://127.0.0.1:1","hosts":[""]}`).refuses(400, "bad_request", "hosts")
	s.do(http.MethodPost, "/v1/watchers", `{"url":"http://127.0.0.1:1","urls":["shop"]}`).refuses(400, "bad_request", "urls[0]")
}

func TestACursorSkipsNoChangeThatCommitsLate(t *testing.T) {
	s := newSite(t)
	slow := s.Add("https://slow.example/a", "")
	quick := s.Add("https://quick.example/a", "")
	s.Days(1, recordtest.Call{}, slow, quick)
	s.Review()
	ctx := t.Context()
	reprice := func(tx pgx.Tx, id string) error {
		var batch pgx.Batch
		snapshot := watch.Before(&batch, id)
		batch.Queue(`UPDATE advice SET rails = jsonb_set(rails, '{0,atomic}', '"7"') WHERE capability_id = $1`, id)
		snapshot.After(&batch)
		if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		return snapshot.Notify(ctx, tx, signing.Key{}, s.Clock.Now())
	}
	late, err := s.DB.Begin(ctx)
	s.must(err)
	defer func() { _ = late.Rollback(ctx) }()
	s.must(reprice(late, slow.ID))
	second := make(chan error, 1)
	go func() { second <- pgx.BeginFunc(ctx, s.DB, func(tx pgx.Tx) error { return reprice(tx, quick.ID) }) }()
	await(t, "the second change to commit or to wait", func() bool {
		return len(second) > 0 || pgtest.Value[bool](t, s.DB, `
			SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory')`)
	})
	before := s.changes("")
	s.must(late.Commit(ctx))
	await(t, "the second change to commit", func() bool { return len(second) > 0 })
	s.must(<-second)
	equal(t, "changes that the reader saw", len(before.Items)+len(s.changes("cursor="+before.Resume).Items), 2)
}
