package doctor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/chain"
	"github.com/teppi/teppi/internal/config"
	"github.com/teppi/teppi/internal/dial"
)

const (
	// A signature may live for a minute or less, and every rail makes a block in seconds.
	mostBehindHead = 15 * time.Second
	oldestHead     = time.Minute
	// searchedBlocks is about what the search for one payment covers.
	searchedBlocks = 100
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
		d.ok("probe.proxy", "%s takes connections", u.Host)
	}
	return true
}

// networks reports whether every network has an endpoint that works.
func (d *doctor) networks(ctx context.Context) (reachable bool) {
	networks := d.config.RPC.Networks()
	if len(networks) == 0 {
		d.fail("rpc", "no network has an endpoint, so nothing is paid", "add a JSON-RPC URL under [rpc], such as base = [\"https://…\"]")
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
		if reachable = reachable && len(lags) > 0; len(lags) > 0 {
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
	from := uint64(final.Number) - min(uint64(final.Number), searchedBlocks)
	// The token sends nothing, so the answer is short.
	if _, err := reader.Outflows(ctx, []common.Address{n.Rail.Token}, from, final); err != nil {
		d.fail(name, err.Error(), "replace "+replace+" with a provider that serves eth_getLogs")
		return 0, false
	}
	host, finality := reader.Health()[0].Host, head.At().Sub(final.At())
	if finality > chain.LongestLag {
		d.warn(name, fmt.Sprintf("%s: the final block is %s behind the head, and payments wait as long", host, finality), "add another provider under "+n.Key)
	} else {
		d.ok(name, "%s serves %s and its USDC; finality takes %s", host, n.Rail.Name, finality)
	}
	return lag, true
}

func (d *doctor) chainClock(n config.Network, lags []time.Duration) {
	const ntp = "turn on NTP: `timedatectl set-ntp true`"
	name, least, most := "clock against "+n.Rail.Name, slices.Min(lags), slices.Max(lags)
	switch {
	case least < -mostBehindHead:
		d.fail(name, fmt.Sprintf("this machine is %s behind the newest block, so signatures would expire early", -least), ntp)
	case least > oldestHead:
		d.fail(name, fmt.Sprintf("the newest block is %s old: this machine's clock is ahead, or the node lags", least),
			ntp+"; if the time is right, use another provider under "+n.Key)
	case most > oldestHead:
		d.warn(name, fmt.Sprintf("the clock is right, but one endpoint's newest block is %s old", most), "replace the lagging provider under "+n.Key)
	default:
		d.ok(name, "the newest block is %s old", max(least, 0))
	}
}
