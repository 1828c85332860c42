package catalog_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/listing"
)

// starterRules uncomments the starter set, as an operator would.
func starterRules(t *testing.T) catalog.Rules {
	rest, starter, _ := strings.Cut(string(config.Template), "# [catalog.values]\n")
	uncommented := regexp.MustCompile(`(?m)^# (\w+ = )`).ReplaceAllString(starter, "$1")
	path := filepath.Join(t.TempDir(), "teppi.toml")
	if err := os.WriteFile(path, []byte(rest+"[catalog.values]\n"+uncommented), 0o600); err != nil {
		t.Fatal(err)
	}
	return catalog.NewRules(must(config.Load(path, nil)).Catalog)
}

// wholeInputs counts the endpoints whose listing, with the rules' values, leaves no required field without a value.
func wholeInputs(s *shelf, rules catalog.Rules, all []catalog.Capability) (whole int) {
	for _, c := range all {
		d := rules.Values.Complete(must(catalog.Get(s.Context(), s.db, c.ID)).Declared, c.Address)
		if len(d.Missing) == 0 && (d.Input != nil || len(c.Parameters()) == 0) {
			whole++
		}
	}
	return whole
}

// No daemon runs here, so nothing is probed.
func TestShareOfRealListingsThatCanBeBought(t *testing.T) {
	if _, err := os.Stat(realListings); err != nil {
		t.Skipf("the real listings are absent: %v", err)
	}
	l := must(listing.ReadFile(realListings))
	s := newShelf(t)
	s.expect(catalog.Changes{Added: int64(len(l.Entries))}, l)
	all := must(catalog.List(t.Context(), s.db, catalog.Filter{}))
	manual := string(must(os.ReadFile("../../docs/catalog.md")))
	for name, rules := range map[string]catalog.Rules{"None": catalog.NewRules(config.Default().Catalog), "The starter set": starterRules(t)} {
		whole := wholeInputs(s, rules, all)
		row := fmt.Sprintf("| %s | %d of %d | %.1f%% |", name, whole, len(l.Entries), 100*float64(whole)/float64(len(l.Entries)))
		if !strings.Contains(manual, row) {
			t.Errorf("docs/catalog.md lacks the row %s", row)
		}
	}

	// What the ranking promises for a name is what a value for it then unlocks.
	rules := catalog.NewRules(config.Catalog{})
	first := must(catalog.WantedFields(t.Context(), s.db, rules, all))[0]
	before := wholeInputs(s, rules, all)
	rules.Values[first.Name] = "Hello, how are you today?"
	if gained := wholeInputs(s, rules, all) - before; first.Name != "message" || gained != first.Unlocks {
		t.Errorf("the ranking begins with %+v, and a value for it unlocked %d", first, gained)
	}
}
