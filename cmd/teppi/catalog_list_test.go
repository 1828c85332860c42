package main

import (
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func TestCatalogListSaysWhatNeedsAttention(t *testing.T) {
	url := pgtest.URL(t)
	t.Setenv("TEPPI_CONFIG", catalogFile(t, "teppi.toml", ""))
	t.Setenv("DATABASE_URL", url)
	for _, name := range []string{"input", "mended", "chosen", "refused", "held"} {
		if got := teppi(t, "catalog", "add", "https://"+name+".test/"); got.exit != 0 {
			t.Fatalf("%+v", got)
		}
	}
	if got := teppi(t, "catalog", "list", "--needs-attention"); got.stdout != "No endpoint needs attention.\n" {
		t.Errorf("%+v", got)
	}
	db, err := postgres.Connect(t.Context(), url)
	inspectOK(t, err)
	defer db.Close()
	pgtest.Exec(t, db, `
		INSERT INTO probes (id, capability_id, drawn_at, state, outcome, inconclusive)
		SELECT 'prb_' || seller || age, c.id, now() - age * interval '1 hour', 'done', outcome, inconclusive FROM (VALUES
			('input.test', 1, 'needs_input', NULL), ('mended.test', 2, 'no_wallet', NULL), ('mended.test', 1, 'paid', NULL),
			('chosen.test', 1, 'free_only', NULL), ('refused.test', 2, 'paid', 'refused_us'), ('refused.test', 1, 'budget_shared', NULL)
		) p (seller, age, outcome, inconclusive) JOIN capabilities c USING (seller);
		UPDATE sellers SET held_until = now() + interval '1 hour', held_because = 'It answered 429.' WHERE seller = 'held.test';
		UPDATE sellers SET held_until = now() - interval '1 hour', held_because = 'It answered 503.' WHERE seller = 'mended.test'`)

	var needy []string
	for _, r := range teppiJSON[struct{ Capabilities []listedRow }](t, 0, "catalog", "list", "--needs-attention").Capabilities {
		needy = append(needy, r.Seller())
	}
	if got := strings.Join(needy, " "); got != "held.test input.test refused.test" {
		t.Error("needing attention:", got)
	}
	shown := strings.Join(strings.Fields(teppi(t, "catalog", "list", "--needs-attention").stdout), " ")
	for _, want := range []string{
		"refused_us budget_shared", "- needs_input", "held.test is on hold until", "It answered 429.",
		"teppi catalog add https://input.test/ --method GET --inputs FILE", "probe.proxy",
	} {
		if !strings.Contains(shown, want) {
			t.Errorf("the list lacks %q: %s", want, shown)
		}
	}
}
