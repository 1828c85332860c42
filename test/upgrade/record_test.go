package upgrade_test

import (
	"archive/zip"
	"context"
	"flag"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/record/amend"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
)

var recordAs = flag.String("record", "", "write the fixture of the release with this commit id")

func TestMain(m *testing.M) { pgtest.Main(m) }

var (
	// A fixture's probes run from began to ended.
	began = time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC)
	ended = began.AddDate(0, 0, 17)

	// sellerNames are sandbox sellers. The first is probed until it has a grade.
	sellerNames = []string{"honest", "thief", "charges-then-202", "template", "event-stream"}
	// unfinished has a payment that is still open when the fixture is taken.
	unfinished = sellers.Seller{Name: "unfinished", Behaviour: sellers.Behaviour{Paid: func(c *sellers.Call) {
		c.Fail(http.StatusInternalServerError, "something broke")
	}}}
)

// storedPort is the sellers' port in a fixture's URLs. Connections to it go to the sandbox's real port.
const storedPort = "18402"

func startRig(t *testing.T, start time.Time, settings func(*config.Config)) *rig.Rig {
	var r *rig.Rig
	r = rig.New(t, rig.Options{Start: start, KeyFiles: true, Config: func(c *config.Config) {
		c.Wallets.Size = 36
		settings(c)
	}, Prepare: func(in *install.Installation) {
		connect := in.Dial.Connect
		in.Dial.Connect = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return connect(ctx, network, "127.0.0.1:"+strconv.Itoa(r.Market.Port()))
		}
	}})
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestRecordAFixture stores a small installation of the current code: its database and its keys.
// Run it at a release, as in: go test ./test/upgrade -run Record -record ed756e6
func TestRecordAFixture(t *testing.T) {
	if *recordAs == "" {
		t.Skip("it writes a file, so it runs only with -record")
	}
	r := startRig(t, began, func(*config.Config) {})
	add := func(s sellers.Seller) catalog.Capability {
		url := regexp.MustCompile(`:\d+`).ReplaceAllString(r.Market.Add(s), ":"+storedPort)
		return r.AddURL(s.Method, url, catalog.Addition{Name: s.Name})
	}
	var all []catalog.Capability
	for _, name := range sellerNames {
		all = append(all, add(r.Seller(name)))
	}
	r.Probe(all...)
	r.Probe(all...)
	for range 30 {
		r.Draw(all[0])
		r.Run(12 * time.Hour)
	}
	must(t, pgx.BeginFunc(t.Context(), r.DB, func(tx pgx.Tx) error {
		gone := amend.Gone{Hash: "sha256:" + strings.Repeat("0", 64), Reason: "It was never kept.", NeverKept: true}
		_, err := amend.Withhold(t.Context(), tx, gone, r.Clock.Now())
		return err
	}))
	r.Run(ended.Sub(r.Clock.Now()) - time.Second)
	r.Draw(add(unfinished))
	r.Run(time.Second)
	must(t, r.Daemon.Stop())
	pgtest.Exec(t, r.DB, `DELETE FROM river_job WHERE state = 'completed'`)

	dump, err := exec.Command("pg_dump", "--no-owner", "--no-comments", "--rows-per-insert=100", r.Config.DatabaseURL).Output()
	must(t, err)
	// Lines that start with a backslash are for psql.
	dump = regexp.MustCompile(`(?m)^(\\|SET transaction_timeout).*$`).ReplaceAll(dump, nil)
	must(t, os.WriteFile(filepath.Join(r.Config.DataDir, "database.sql"), dump, 0o600))
	file, err := os.Create("testdata/" + *recordAs + ".zip")
	must(t, err)
	defer file.Close()
	archive := zip.NewWriter(file)
	must(t, archive.AddFS(os.DirFS(r.Config.DataDir)))
	must(t, archive.Close())
	r.Restart()
}
