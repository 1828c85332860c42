package explorer_test

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/teppi/teppi/internal/testkit/pgtest"
)

// BenchmarkLists serves each kind of list from 100,000 capabilities, all on the
// free tier. One seller has a tenth of them, and 1,000 sellers share the rest.
func BenchmarkLists(b *testing.B) {
	s := newSite(b)
	s.Probe(s.Add("https://shop.example/data", ""), call{})
	s.Review()
	pgtest.Exec(b, s.DB, `
		CREATE TEMPORARY TABLE made AS
		SELECT i, 'cap_' || left(md5(i::text), 16) AS id, CASE WHEN i % 10 = 0 THEN 'big' ELSE 's' || i / 100 END || '.example' AS seller,
		       i * 7919 % 100000 / 100000.0 AS composite FROM generate_series(1, 100000) i;
		INSERT INTO sellers (seller) SELECT DISTINCT seller FROM made;
		INSERT INTO capabilities (id, method, url, origin, path, templated, seller, name, own_class, added_at, next_draw_at)
		SELECT id, 'GET', 'https://' || seller || '/v1/' || i, 'https://' || seller, '/v1/' || i, false, seller, 'Product ' || i,
		       CASE WHEN i % 20000 = 1 THEN 'rare' ELSE 'class-' || i % 40 END, now(), now() FROM made;
		SET LOCAL session_replication_role = replica;
		INSERT INTO standings (capability_id, tier, card_hash, leads, band, composite, figures, review_at)
		SELECT id, s.tier, s.card_hash, true, CASE WHEN made.composite < 0.01 THEN 'F' ELSE 'B' END,
		       made.composite, s.figures, s.review_at FROM made, standings s;
		INSERT INTO advice (capability_id, defects, warnings, rails)
		SELECT id, '[]', '[]', jsonb_set(a.rails, '{0,pay_to}', to_jsonb('0x' || lpad(md5(seller), 40, '0'))) FROM made, advice a;
		SELECT count(rank_capability(id)) FROM made`)
	pgtest.Exec(b, s.DB, `VACUUM ANALYZE`)
	deep := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"Rank":%v}`, -0.02))
	payee := pgtest.Value[string](b, s.DB, `SELECT '0x' || lpad(md5('s7.example'), 40, '0')`)
	for _, list := range [][2]string{
		{"first page", "/"}, {"page 1960", "/?after=" + deep}, {"band", "/?band=F"}, {"common class", "/?class=class-7"},
		{"rare class", "/?class=rare"},
		{"network", "/?network=base-sepolia"}, {"unused network", "/?network=base"}, {"payee", "/search?q=" + payee},
		{"seller of 90", "/sellers/s7.example"}, {"seller of 10000", "/sellers/big.example"},
		{"rare word", "/search?q=99999"}, {"common word", "/search?q=product"},
	} {
		b.Run(list[0], func(b *testing.B) {
			if got := s.get(b, list[1], 200).all(`class="(name|match clip)"`); (len(got) == 0) != (list[0] == "unused network") {
				b.Fatalf("%d rows", len(got))
			}
			for b.Loop() {
				s.get(b, list[1], 200)
			}
		})
	}
}
