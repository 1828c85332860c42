package doctor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/pay/chain"
)

const (
	// A signature may live for a minute or less, and every rail makes a block in seconds.
	mostBehindHead = 15 * time.Second
	oldestHead     = time.Minute
	proxyTimeout   = 10 * time.Second
)

func (d *doctor) proxy(ctx context.Context) (valid bool) {
	setting := d.config.Probe.Proxy
	if err := dial.New(nil).Through(setting); err != nil {
		d.fail("probe.proxy", "it is not a proxy's URL", err.Error())
		return false
	}
	if u, _ := url.Parse(setting); setting != "" {
		conn, err := (&net.Dialer{Timeout: proxyTimeout}).DialContext(ctx, "tcp", u.Host)
		if err != nil {
			d.fail("probe.proxy", err.Error(), "start the proxy, or leave probe.proxy empty")
			return true
		}
		conn.Close()
		d.ok("probe.proxy", "%s accepts connections", u.Host)
	}
	return true
}

// networks reports whether every network has an endpoint that works.
func (d *doctor) networks(ctx context.Context) (reachable bool) {
	networks := d.config.RPC.Networks()
	if len(networks) == 0 {
		d.fail("rpc", "no network has an RPC URL, so Teppi pays nothing", "add a JSON-RPC URL under [rpc], such as base = [\"https://…\"]")
		return false
	}
	reachable = true
	for _, n := range networks {
		var lags []time.Duration
		for i := range n.URLs {
			if lag, works := d.endpoint(ctx, n, i); works {
				lags = append(lags, lag)
			}
		}
		reachable = reachable && len(lags) > 0
		if len(lags) > 0 {
			d.chainClock(n, lags)
		}
	}
	return reachable
}

// endpoint asks one endpoint, alone, each kind of question that settling needs.
// It returns the age of the newest block.
func (d *doctor) endpoint(ctx context.Context, n config.Network, i int) (lag time.Duration, works bool) {
	name := fmt.Sprintf("%s[%d]", n.Key, i+1)
	replace := fmt.Sprintf("URL number %d under %s", i+1, n.Key)
	reader, err := chain.Open(n.Rail, n.URLs[i:i+1], d.clock)
	if err != nil {
		d.fail(name, err.Error(), "correct "+replace)
		return 0, false
	}
	defer reader.Close()
	if err := reader.Verify(ctx); errors.Is(err, chain.ErrWrongChain) {
		d.fail(name, err.Error(), "replace "+replace+" with one for "+n.Rail.Name)
		return 0, false
	} else if err != nil {
		d.fail(name, err.Error(), "check "+replace+" and its key with the provider, or remove it")
		return 0, false
	}
	head, headErr := reader.Head(ctx)
	lag = d.clock.Now().Sub(head.At()).Round(time.Second)
	final, err := reader.Finalized(ctx)
	if err = errors.Join(headErr, err); err != nil {
		d.fail(name, err.Error(), "replace "+replace+" with a node that knows the block tag \"finalized\"")
		return 0, false
	}
	host, finality := reader.Health()[0].Host, head.At().Sub(final.At())
	if finality > chain.LongestLag {
		d.warn(name, fmt.Sprintf("%s: the final block is %s behind the newest, so payments take that long to settle", host, finality),
			"add another provider under "+n.Key)
	} else {
		d.ok(name, "%s serves %s and its USDC; finality takes %s", host, n.Rail.Name, finality)
	}
	d.abilities(name+" abilities", n, reader.Abilities(ctx, final, head))
	return lag, true
}

// abilities says what an endpoint can and can't do. Teppi pays and settles without any of them.
func (d *doctor) abilities(name string, n config.Network, a chain.Abilities) {
	var can, cannot []string
	report := func(refusal error, what string) {
		if refusal == nil {
			can = append(can, what)
		} else {
			cannot = append(cannot, fmt.Sprintf("%s (%v)", what, refusal))
		}
	}
	logs := "search logs"
	if a.LogRange > 0 {
		logs = fmt.Sprintf("search logs, %d blocks at a time", a.LogRange)
	}
	report(a.Logs, logs)
	if a.Logs == nil {
		report(a.OldLogs, "search old logs")
	}
	report(a.OldState, "read old balances")
	report(a.BlockReceipts, "list a block's receipts")
	report(a.Multicall, "read many balances in one call")
	var says []string
	if len(can) > 0 {
		says = append(says, "it can "+strings.Join(can, "; "))
	}
	if len(cannot) > 0 {
		says = append(says, "it can't "+strings.Join(cannot, "; "))
	}
	if a.OldLogs != nil && a.OldState != nil {
		d.warn(name, strings.Join(says, ", but "), "payments settle, but refunds are slow to find and `teppi audit` may not finish: "+
			"add a provider that serves old logs or old balances under "+n.Key)
		return
	}
	d.ok(name, "%s", strings.Join(says, ", but "))
}

func (d *doctor) chainClock(n config.Network, lags []time.Duration) {
	const ntp = "turn on NTP: `timedatectl set-ntp true`"
	name := "clock against " + n.Rail.Name
	least := slices.Min(lags)
	most := slices.Max(lags)
	switch {
	case least < -mostBehindHead:
		d.fail(name, fmt.Sprintf("this machine is %s behind the newest block, so signatures would expire early", -least), ntp)
	case least > oldestHead:
		d.fail(name, fmt.Sprintf("the newest block is %s old: this machine's clock is ahead, or the node lags", least),
			ntp+"; if the time is right, use another provider under "+n.Key)
	case most > oldestHead:
		d.warn(name, fmt.Sprintf("the clock is right, but one provider's newest block is %s old", most),
			"replace the lagging provider under "+n.Key)
	default:
		d.ok(name, "the newest block is %s old", max(least, 0))
	}
}
