package restore

import (
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestTheCheckAfterEachPaymentScansNoTableThatGrows(t *testing.T) {
	lines, err := postgres.Column[string](t.Context(), pgtest.New(t), `EXPLAIN `+inspection, marks{Payment: "p"}.arguments()...)
	if err != nil {
		t.Fatal(err)
	}
	plan := strings.Join(lines, "\n")
	for _, table := range []string{"receipts", "transfers"} {
		if strings.Contains(plan, "Seq Scan on "+table) || !strings.Contains(plan, " on "+table) {
			t.Errorf("the plan does not use an index of %s:\n%s", table, plan)
		}
	}
}
