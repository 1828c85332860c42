package probe_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
)

func chore(t *testing.T, r *rig.Rig, args river.JobArgs) {
	t.Helper()
	if _, err := r.Queue.Insert(t.Context(), args, &river.InsertOpts{Queue: jobs.ChoreQueue}); err != nil {
		t.Fatal(err)
	}
}

func TestHangingSellersHoldUpNothingElse(t *testing.T) {
	const hanging = 2000
	r := rig.New(t, rig.Options{})
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	pgtest.Exec(t, r.DB, `
		WITH l AS (SELECT seller, format('http://%s:%s', seller, $3::int) AS origin
			FROM generate_series(1, $1::int) n, format('hangs%s.localhost', n) seller),
		     s AS (INSERT INTO sellers SELECT seller FROM l)
		INSERT INTO capabilities (id, method, url, origin, path, templated, seller, name, added_at, next_draw_at, draws_per_day)
		SELECT 'cap_' || left(encode(sha256(('GET ' || origin || '/')::bytea), 'hex'), 16),
			'GET', origin || '/', origin, '/', false, seller, 'hangs', $2, $2, 0.0001
		FROM l`, hanging, r.Clock.Now(), listener.Addr().(*net.TCPAddr).Port)
	chore(t, r, jobs.Dispatch{})
	_ = listener.SetDeadline(time.Now().Add(3 * time.Minute))
	for range hanging {
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		defer func() {
			fmt.Fprint(conn, "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
			conn.Close()
		}()
	}

	c := r.Add(sellers.Seller{Name: "prompt"}, catalog.Addition{})
	r.Draw(c)
	chore(t, r, jobs.Dispatch{})
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if status, _ := r.Get("/v1/trust/" + c.ID + "?tier=OUTCOME_VERIFIED"); status == http.StatusOK {
			break
		}
		if pgtest.Value[bool](t, r.DB, `SELECT EXISTS (SELECT FROM probes WHERE state = 'answered')`) {
			if err := r.Driver.MoveTo(t.Context(), r.Clock.Now().Add(20*time.Minute)); err != nil {
				t.Fatal(err)
			}
		}
	}
	// On a slow machine some reach their deadline meanwhile. A full queue would need all but a few to.
	if still := pgtest.Value[int](t, r.DB, `SELECT count(*) FROM probes WHERE state = 'drawn'`); still < hanging/2 {
		t.Errorf("the other seller was paid, settled, graded and served only when %d of %d still hung", still, hanging)
	}
	wantResults(t, r, c, passed)
}

func TestReadersThatWaitOnTheDatabaseHoldUpNoProbe(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	c := r.Add(sellers.Seller{Name: "prompt"}, catalog.Addition{})
	obstacle, err := r.DB.Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	pgtest.Exec(t, obstacle, `LOCK payees`)
	var readers sync.WaitGroup
	var answered atomic.Int64
	for range 3 * r.DB.Config().MaxConns {
		readers.Go(func() {
			r.Get("/v1/check?url=" + c.URL + "?with=query") // which takes a connection of its own
			answered.Add(1)
		})
	}
	for pgtest.Value[int32](t, r.DB,
		`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'`) < r.DB.Config().MaxConns/2 {
		if answered.Load() > 0 {
			t.Error("the readers gave up before they had filled their pool")
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	r.Draw(c)
	if err := r.Driver.Dispatch(t.Context()); err != nil || answered.Load() > 0 || r.Draws(c)[0].Outcome != "paid" {
		t.Errorf("%v: %+v, after %d readers had given up", err, r.Draws(c), answered.Load())
	}
	_ = obstacle.Rollback(t.Context())
	readers.Wait()
}

func TestOldDrawsThatLeftNoEvidenceAreFolded(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	var talking int
	paid := r.Add(sellers.Seller{Name: "paid"}, catalog.Addition{})
	free := r.Add(sellers.Seller{Name: "free"}, freeOnly)
	closed := httptest.NewServer(nil)
	closed.Close()
	dead := r.AddURL("GET", closed.URL, freeOnly)
	changing := r.Add(sellers.Seller{Name: "changing", Behaviour: sellers.Behaviour{Unpaid: func(c *sellers.Call) {
		talking++
		c.Respond(http.StatusNotFound, "text/plain", fmt.Append(nil, talking))
	}}}, freeOnly)
	all := []catalog.Capability{paid, free, dead, changing}
	pass := func(days int) {
		if err := r.Driver.MoveTo(t.Context(), r.Clock.Now().AddDate(0, 0, days)); err != nil {
			t.Fatal(err)
		}
		chore(t, r, jobs.Fold{})
		r.Run(time.Second)
	}
	rows := func() string {
		var each []string
		for _, c := range all {
			each = append(each, pgtest.Value[string](t, r.DB,
				`SELECT string_agg(draws::text, '+' ORDER BY drawn_at) FROM probes WHERE capability_id = $1`, c.ID))
		}
		return strings.Join(each, " ")
	}
	for _, days := range []int{1, 20, 12} {
		r.Probe(all...)
		pass(days)
	}
	if got := rows(); got != "1+1+1 1+1+1 2+1 1+1+1" {
		t.Errorf("after 33 days the rows count %s", got)
	}
	if pass(20); rows() != "1+1+1 1+1+1 3 1+1+1" {
		t.Errorf("after 53 days the rows count %s", rows())
	}
}
