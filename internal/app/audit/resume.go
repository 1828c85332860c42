package audit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay"
)

// finished is a part that need not be read again. Its blocks are final, so its outcome stands for as long as its books do.
type finished struct {
	outcome
	Fingerprint string
	Closing     holdings
}

// holdings are what some wallets are believed to hold, by address.
type holdings = map[string]money.Amount

// savedGroup is the content of one file of progress.
type savedGroup struct {
	Wallets []string
	Parts   []finished
}

func (n *network) filePrefix() string { return fmt.Sprintf("%.8x-", sha256.Sum256([]byte(n.id))) }

func (g *group) doneFrom(block uint64) (finished, bool) {
	for _, f := range g.done {
		if f.FromBlock == block && f.ToBlock >= block {
			return f, true
		}
	}
	return finished{}, false
}

// recall finds the outcome of a part that an earlier run finished, unless the books have changed.
func (n *network) recall(ctx context.Context, g *group, part pay.Part) (finished, bool, error) {
	f, found := g.doneFrom(part.From)
	if !found || f.ToBlock != part.To || f.Skipped > 0 && n.AllWallets {
		return finished{}, false, nil
	}
	l, err := n.readLedger(ctx, g, part.Blocks)
	if err != nil || l.fingerprint(g, part) != f.Fingerprint {
		return finished{}, false, err
	}
	return f, true, nil
}

func (n *network) remember(g *group, f finished) {
	g.done = append(slices.DeleteFunc(g.done, func(old finished) bool { return old.FromBlock == f.FromBlock }), f)
	name := fmt.Sprintf("%s%.8x.json", n.filePrefix(), sha256.Sum256([]byte(g.members[0].Wallet)))
	save(&n.saved, name, savedGroup{g.wallets(), g.done})
}
