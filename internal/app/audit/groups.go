package audit

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
)

const (
	oneDay = 24 * time.Hour
	// signedAhead is far longer before a period than a payment that is mined in it can have been signed.
	signedAhead = oneDay
)

var (
	earliest = pgtype.Timestamptz{InfinityModifier: pgtype.NegativeInfinity, Valid: true}
	latest   = pgtype.Timestamptz{InfinityModifier: pgtype.Infinity, Valid: true}
)

// member is a wallet that the books name.
type member struct {
	// Wallet is its name in the database, and Address that on the network.
	Wallet, Address string
	// Ours is false of a payer that the tables of wallets have lost.
	Ours bool
	// Traced means that all its transfers are read. An imported funding wallet is the operator's own, and may have other business.
	Traced  bool
	Retired bool
	// SweptIn is the block of its last transfer, if that was a sweep and no refund has come since.
	SweptIn *uint64
}

// members lists the wallets in the order in which they retired, so that neighbours were in use at about the same time.
func (n *network) members(ctx context.Context) ([]member, error) {
	return postgres.All[member](ctx, n.DB, `
		WITH ours AS (
			SELECT address AS wallet, true AS traced, retired_at FROM wallets
			UNION ALL SELECT address, NOT imported, NULL FROM funding_wallets),
		payers AS (
			SELECT wallet FROM receipts WHERE network = $1 AND opened_at >= $2
			UNION SELECT payer FROM transfers WHERE network = $1 AND opened_at >= $2
			UNION SELECT payer FROM lost_transfers WHERE network = $1),
		refunded AS (
			SELECT (SELECT wallet FROM receipts r WHERE r.probe_id = f.probe_id), max(block_number) AS refunded_in
			FROM refunds f WHERE network = $1 GROUP BY 1)
		SELECT wallet, address_on(wallet, $1) AS address, traced IS NOT NULL AS ours, traced IS TRUE AS traced,
		       retired_at IS NOT NULL AS retired, (
		           SELECT CASE WHEN kind = 'sweep' AND state = 'settled' AND block_number > coalesce(refunded_in, 0) THEN block_number END
		           FROM transfers t WHERE t.wallet = w.wallet AND network = $1 ORDER BY id DESC LIMIT 1) AS swept_in
		FROM (ours FULL JOIN payers USING (wallet)) w LEFT JOIN refunded USING (wallet)
		ORDER BY retired_at, wallet`, replanned, n.id, n.start(signedAhead))
}

// group is some wallets that are read together.
type group struct {
	members   []member
	addresses map[string]bool
	days      []day
	// done are the parts that earlier runs finished.
	done []finished
}

func newGroup(members []member) *group {
	g := &group{members: members, addresses: map[string]bool{}}
	for _, m := range members {
		g.addresses[m.Address] = true
	}
	return g
}

func (g *group) has(address string) bool { return g.addresses[address] }

func (g *group) wallets() (all []string) {
	for _, m := range g.members {
		all = append(all, m.Wallet)
	}
	return all
}

// groups keeps those of an unfinished audit, however their wallets have changed since, and forms new ones of the rest.
func (n *network) groups(members []member) (all []*group) {
	left := map[string]member{}
	for _, m := range members {
		left[m.Wallet] = m
	}
	for _, saved := range load[savedGroup](&n.saved, n.filePrefix()+"*") {
		var same []member
		for _, wallet := range saved.Wallets {
			if m, found := left[wallet]; found {
				same = append(same, m)
				delete(left, wallet)
			}
		}
		if same != nil {
			g := newGroup(same)
			g.done = saved.Parts
			all = append(all, g)
		}
	}
	members = slices.DeleteFunc(members, func(m member) bool { return left[m.Wallet].Wallet == "" })
	for some := range slices.Chunk(members, n.Limits.Wallets) {
		all = append(all, newGroup(some))
	}
	return all
}

// day sums up the payments that a group signed on one day. They lie in the blocks from First to Last.
type day struct {
	Began       time.Time
	Payments    int
	First, Last uint64
}

// survey returns how many payments the group has.
func (n *network) survey(ctx context.Context, g *group) (count int, err error) {
	g.days, err = postgres.All[day](ctx, n.DB, `
		SELECT date_trunc('day', signed_at) AS began, count(*) AS payments,
		       min(CASE WHEN open THEN start_block ELSE least(start_block, block) END) AS first,
		       max(CASE WHEN open THEN $4 ELSE block END) AS last
		FROM `+payments+` GROUP BY 1 ORDER BY 1`, replanned, n.id, g.wallets(), n.start(signedAhead), int64(math.MaxInt64))
	for _, d := range g.days {
		count += d.Payments
	}
	return count, err
}

// timesOf bounds when the group's payments in some blocks were signed, since only that has an index.
func (n *network) timesOf(g *group, in pay.Blocks) (since, before pgtype.Timestamptz) {
	since, before = latest, earliest
	for _, d := range g.days {
		if d.First <= in.To && d.Last >= in.From {
			before = pgtype.Timestamptz{Time: d.Began.Add(oneDay), Valid: true}
			if since == latest {
				since = pgtype.Timestamptz{Time: d.Began, Valid: true}
			}
		}
	}
	// What was signed since the survey can only be in the last part.
	if in.To >= n.span.To {
		before = latest
		if since == latest {
			since = n.start(signedAhead)
		}
	}
	return since, before
}

// busy is the blocks in which the books show the group's wallets in use. It is nil if they are all to be searched.
func (n *network) busy(g *group) *pay.Blocks {
	if n.AllWallets || slices.ContainsFunc(g.members, func(m member) bool { return !m.Retired }) {
		return nil
	}
	b := pay.Blocks{From: math.MaxInt64}
	for _, d := range g.days {
		b.From, b.To = min(b.From, d.First), max(b.To, d.Last)
	}
	return &b
}

// endOf says where a part ends: where it did before, or else as late as the limits allow.
func (n *network) endOf(g *group, from uint64) uint64 {
	if f, found := g.doneFrom(from); found && f.ToBlock <= n.span.To {
		return f.ToBlock
	}
	if !n.span.Divisible {
		return n.span.To
	}
	end, searched := n.span.To, n.span.Blocks
	if busy := n.busy(g); busy != nil {
		searched = *busy
	}
	if furthest := max(from, searched.From) + n.Limits.Blocks - 1; furthest < searched.To {
		end = min(end, furthest)
	}
	count := 0
	for _, d := range g.days {
		if d.Last < from {
			continue
		}
		if count > 0 && count+d.Payments > n.Limits.Payments && d.First > from {
			return min(end, d.First-1)
		}
		count += d.Payments
	}
	return end
}

// partOf describes the group's part that begins at a block.
func (n *network) partOf(g *group, from uint64) pay.Part {
	part := pay.Part{Blocks: pay.Blocks{From: from, To: n.endOf(g, from)}, Busy: n.busy(g), Swept: map[string]bool{}}
	for _, m := range g.members {
		if m.Traced {
			part.Wallets = append(part.Wallets, m.Address)
		}
		part.Swept[m.Address] = !n.AllWallets && m.Retired && m.SweptIn != nil && *m.SweptIn < from
	}
	return part
}
