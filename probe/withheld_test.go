package probe_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/record/amend"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/scoring"
)

func TestAWithheldSchemaBindsNoLaterProbe(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	s := sellers.Seller{Name: "forgetful"}
	c := r.Add(s, catalog.Addition{})
	r.Probe(c)
	s.NoSchema = true
	r.Market.Add(s)
	r.Probe(c)
	_, paid := r.Entries(c)
	gone := amend.Gone{Hash: paid[1].Observed.Purchase.SchemaHash, Reason: "personal data"}
	if err := pgx.BeginFunc(t.Context(), r.DB, func(tx pgx.Tx) error {
		_, err := amend.Withhold(t.Context(), tx, gone, r.Clock.Now())
		return err
	}); err != nil {
		t.Fatal(err)
	}
	r.Probe(c)
	if _, paid = r.Entries(c); len(paid) != 3 || paid[2].Tier != scoring.Delivery {
		t.Errorf("want a third paid result that is checked only for delivery, got %+v", paid)
	}
}
