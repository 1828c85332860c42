package probe_test

import (
	"testing"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/postgres/pgtest"
	"github.com/teppi/teppi/internal/rig"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestOnePaidProbeEarnsASignedCard(t *testing.T) {
	r := rig.New(t, rig.Options{})
	c := r.Add(r.Seller("honest"), catalog.Addition{})
	r.Probe(c)
	if card := r.Card(c); card.SampleCount != 1 || card.SettlementTx == nil {
		t.Errorf("%+v", card)
	}
}
