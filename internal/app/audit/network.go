package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
)

// errStopped ends the reading of a network that has been noted as unchecked.
var errStopped = errors.New("the chain can't be read")

// network is the audit of one chain. It reads a group of wallets at a time, and each group in one or more parts.
type network struct {
	*audit
	id        string
	span      pay.Span
	byAddress map[string]member
	queue     []*group
	// walletsDone counts the wallets of the groups that have been read to the end.
	walletsDone int
	// unread is why a part was not read whole.
	unread error
	// slow means that the operator has been told of a slower way of reading.
	slow bool
}

func (a *audit) chains(ctx context.Context) error {
	ids, err := postgres.Column[string](ctx, a.DB, `
		SELECT network FROM receipts WHERE opened_at >= $2 UNION SELECT network FROM transfers WHERE opened_at >= $2
		UNION SELECT unnest($1::text[]) ORDER BY 1`, replanned, a.Chains.Networks(), a.start(signedAhead))
	for i := 0; err == nil && i < len(ids); i++ {
		var n *network
		if n, err = a.begin(ctx, ids[i]); n != nil {
			err = n.check(ctx)
		}
	}
	return err
}

// begin fixes the blocks and the wallets. It returns nil on an error, and if it has noted the network as unchecked.
func (a *audit) begin(ctx context.Context, id string) (*network, error) {
	reader := a.Chains[id]
	if reader == nil {
		a.Unchecked = append(a.Unchecked, id+" has payments on record but no URL under [rpc]")
		return nil, nil
	}
	scope, err := a.scope(ctx, id)
	if err != nil {
		return nil, err
	}
	n := &network{audit: a, id: id, byAddress: map[string]member{}}
	if n.span, err = reader.BeginAudit(ctx, scope); err != nil {
		a.Unchecked = append(a.Unchecked, err.Error())
		return nil, ctx.Err()
	}
	members, err := n.members(ctx)
	if err != nil {
		return nil, err
	}
	for _, m := range members {
		n.byAddress[m.Address] = m
	}
	a.Progress(fmt.Sprintf("reading blocks %d to %d of %s for %d wallets", n.span.From, n.span.To, reader.Rail.Name, len(members)))
	n.queue = n.groups(members)
	return n, nil
}

// scope says from when to read, and a block not to start after, if any.
func (a *audit) scope(ctx context.Context, network string) (pay.Scope, error) {
	if !a.whole() {
		return pay.Scope{Since: a.Since}, nil
	}
	first, err := postgres.One[struct {
		Since    time.Time
		Earliest *uint64
	}](ctx, a.DB, `
		SELECT least((SELECT min(tstamp) AT TIME ZONE 'UTC' - interval '1 day' FROM goose_db_version),
		             (SELECT min(added_at) FROM capabilities)) AS since,
		       least((SELECT min(start_block) FROM receipts WHERE network = $1),
		             (SELECT min(start_block) FROM transfers WHERE network = $1)) AS earliest`, network)
	return pay.Scope{Since: first.Since, Earliest: first.Earliest, FromBirth: true}, err
}

// walk visits each part of each group. A visit returns what the wallets are believed to hold after the part.
func (n *network) walk(ctx context.Context, visit func(*group, pay.Part) (holdings, error)) error {
	all := len(n.byAddress)
	for len(n.queue) > 0 {
		g := n.queue[0]
		n.queue = n.queue[1:]
		count, err := n.survey(ctx, g)
		if err != nil {
			return err
		}
		if half := len(g.members) / 2; !n.span.Divisible && count > n.Limits.Payments && half > 0 && g.done == nil {
			n.queue = slices.Insert(n.queue, 0, newGroup(g.members[:half]), newGroup(g.members[half:]))
			continue
		}
		var held holdings
		for from := n.span.From; from <= n.span.To; {
			n.tell("read %d of %d wallets on %s, and the next %d are at block %d",
				n.walletsDone, all, n.Chains[n.id].Rail.Name, len(g.members), from)
			part := n.partOf(g, from)
			part.Opening = held
			if held, err = visit(g, part); errors.Is(err, errStopped) {
				n.Unchecked = append(n.Unchecked, fmt.Sprintf("%s, for %d of %d wallets, %v", n.id, all-n.walletsDone, all, n.unread))
				return nil
			} else if err != nil {
				return err
			}
			from = part.To + 1
		}
		n.walletsDone += len(g.members)
	}
	if n.unread != nil {
		n.Unchecked = append(n.Unchecked, fmt.Sprintf("%s %v", n.id, n.unread))
	}
	return nil
}

// reading is what the database and the chain each say of one part.
type reading struct {
	group *group
	part  pay.Part
	ledger
	pay.Findings
}

func (n *network) read(ctx context.Context, g *group, part pay.Part) (r reading, err error) {
	r = reading{group: g, part: part}
	part.Booked = func() ([]pay.Booked, error) {
		r.ledger, err = n.readLedger(ctx, g, part.Blocks)
		return r.booked(), err
	}
	part.Progress = func(why string) {
		if !n.slow {
			n.slow = true
			n.Progress(why)
		}
	}
	part.WalletsRead = func(count int) {
		n.tell("read %d of %d wallets on %s", n.walletsDone+count, len(n.byAddress), n.Chains[n.id].Rail.Name)
	}
	r.Findings = n.span.Read(ctx, part)
	if r.Unread != nil && (n.unread == nil || !r.NoHistory) {
		n.unread = r.Unread
	}
	return r, cmp.Or(ctx.Err(), err)
}

// closing is what the part's transfers leave in its wallets.
func (r reading) closing() holdings {
	held := holdings{}
	maps.Copy(held, r.part.Opening)
	for _, f := range r.Transfers {
		held[f.From] = held[f.From].Sub(f.Amount)
		held[f.To] = held[f.To].Add(f.Amount)
	}
	maps.DeleteFunc(held, func(address string, sum money.Amount) bool { return !r.group.has(address) || sum.IsZero() })
	return held
}

// check compares the chain with the books, and adds the totals to the report.
func (n *network) check(ctx context.Context) error {
	total := outcome{Books: Books{Network: n.id, FromBlock: n.span.From, ToBlock: n.span.To}}
	var caveats []string
	skipped, parts, recalled := map[*group]int{}, 0, 0
	err := n.walk(ctx, func(g *group, part pay.Part) (holdings, error) {
		f, found, err := n.recall(ctx, g, part)
		parts++
		if found {
			recalled++
		} else if err == nil {
			f, err = n.checkPart(ctx, g, part)
		}
		total.add(f.outcome)
		skipped[g] = max(skipped[g], f.Skipped)
		if f.Caveat != "" && !slices.Contains(caveats, f.Caveat) {
			caveats = append(caveats, f.Caveat)
		}
		return f.Closing, err
	})
	if err != nil {
		return err
	}
	strays, err := n.strayRefunds(ctx, n.id, n.span.Blocks)
	total.reconcileRefunds(strays, nil, false)
	total.Caveat = strings.Join(caveats, "; and ")
	for _, wallets := range skipped {
		total.Skipped += wallets
	}
	if total.Skipped > 0 {
		n.note("on %s, %d retired wallets were not searched for while they were out of use, which misses a sum that entered one "+
			"and left it again: --all-wallets searches for them", n.id, total.Skipped)
	}
	if recalled > 0 {
		n.note("on %s, %d of %d parts were read by an earlier, unfinished audit, and their books have not changed since: "+
			"--restart reads them again", n.id, recalled, parts)
	}
	n.Networks = append(n.Networks, total.Books)
	n.Differences = append(n.Differences, total.Differences...)
	return err
}

// checkPart returns errStopped, with what it has found, if the provider fails.
func (n *network) checkPart(ctx context.Context, g *group, part pay.Part) (finished, error) {
	r, err := n.read(ctx, g, part)
	if err != nil {
		return finished{}, err
	}
	o, lasting, err := n.reconcile(ctx, r)
	f := finished{outcome: o, Closing: r.closing()}
	if lasting && n.saved.path != "" {
		f.Fingerprint = r.fingerprint(g, part)
		n.remember(g, f)
	}
	if err == nil && r.Unread != nil && !r.NoHistory {
		err = errStopped
	}
	return f, err
}

func (o *outcome) add(part outcome) {
	o.Outflows += part.Outflows
	o.Refunds += part.Refunds
	o.OnChain = o.OnChain.Add(part.OnChain)
	o.Recorded = o.Recorded.Add(part.Recorded)
	o.InFlight = o.InFlight.Add(part.InFlight)
	o.Refunded = o.Refunded.Add(part.Refunded)
	o.Differences = append(o.Differences, part.Differences...)
}
