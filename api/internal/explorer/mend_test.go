package explorer_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/browser"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func TestASellerFindsTheWayBack(t *testing.T) {
	s := newSite(t)
	c := s.Add("https://shop.example/a", "")
	pgtest.Exec(t, s.DB, `UPDATE capabilities SET pay = true`)
	s.Days(30, call{Paid: true}, c)
	s.Review()
	s.get(t, pathOf(c), 200).lacks(`id="mend"`, "Outside the schedule")

	s.Days(3, call{Paid: true, Body: `{"thank":"you"}`}, c)
	s.Clock.Advance(time.Hour)
	scheduled := s.Probe(c, call{Paid: true, Status: 500})
	s.Clock.Advance(time.Hour)
	followUp := s.Probe(c, call{Paid: true, Status: 500, Trigger: judge.FollowUp})
	s.Review()
	p := s.get(t, pathOf(c), 200)
	p.section("mend").shows("Fix: Fix the error, and do not charge for it.", "teppi check https://shop.example/a --pay",
		"good paid calls in a row", "if you ask for a recheck", "If every scheduled probe passes")
	marked := p.section("probes").shows("Outside the schedule").all(`unscheduled" href="([^"]+)`)
	if len(marked) != 1 || marked[0] != probePath(followUp.Paid) {
		t.Errorf("the strip marks %v, want only the follow-up", marked)
	}
	s.get(t, probePath(followUp.Paid), 200).shows("it was a follow-up to a failed call", "never enters a grade")
	s.get(t, probePath(scheduled.Paid), 200).lacks("outside the schedule")

	t.Run("in a browser", func(t *testing.T) {
		server := httptest.NewServer(s.handler)
		t.Cleanup(server.Close)
		b := browser.Start(t)
		b.Screen(360, "dark")
		for _, path := range []string{probePath(followUp.Paid), pathOf(c)} {
			b.Open(server.URL + path)
			b.Fits()
		}
		b.Click("#recheck button")
		b.Shows("#recheck .notice", "A paid call follows")
		b.Fits()
		if n := pgtest.Value[int](t, s.DB, `SELECT count(*) FROM extra_probes WHERE trigger = 'recheck'`); n != 2 {
			t.Errorf("the button asked for %d probes, want an unpaid and a paid one", n)
		}
	})

	press := func() *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		s.handler.ServeHTTP(w, httptest.NewRequest(http.MethodPost, pathOf(c), nil))
		return w
	}
	for range 20 {
		press()
	}
	if w := press(); w.Code != http.StatusTooManyRequests || w.Header().Get("Retry-After") == "" {
		t.Errorf("the 21st press got %d, with the headers %v", w.Code, w.Header())
	}

	pgtest.Exec(t, s.DB, `UPDATE capabilities SET status = 'retired'`)
	s.get(t, pathOf(c), 200).lacks(`id="recheck"`).section("mend").shows("Teppi is not probing it now")
	if w := press(); w.Code != http.StatusConflict {
		t.Errorf("a recheck of a retired endpoint got %d", w.Code)
	}
}
