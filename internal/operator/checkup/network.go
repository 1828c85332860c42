package checkup

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/connect"
)

const (
	// A signature may live for a minute or less, and every rail makes a block in seconds.
	mostBehindHead = 15 * time.Second
	oldestHead     = time.Minute
	proxyTimeout   = 10 * time.Second
	// Finding out what a provider can do takes many calls, and the answer seldom changes.
	abilitiesLast = time.Hour
)

// Connections is what the proxy and the RPC providers answered.
type Connections struct {
	Checks []Check
	// At is when the checks began.
	At time.Time
	// ProxyValid is false if probe.proxy is not a proxy's URL.
	ProxyValid bool
	// topUpCosts has the gas of one top-up on each network that has a working provider.
	topUpCosts map[string]money.Amount
	// providers is keyed by URL.
	providers map[string]provider
}

// provider is what one RPC URL answered.
type provider struct {
	checks []Check
	works  bool
	// lag is the age of its newest block.
	lag         time.Duration
	topUpCost   money.Amount
	abilities   pay.Abilities
	abilitiesAt time.Time
}

// Reach reports whether every one of the networks has a provider that works.
func (c Connections) Reach(networks []config.Network) bool {
	return len(networks) > 0 && len(c.topUpCosts) == len(networks)
}

// Connections checks the proxy, each RPC URL, and our clock against each chain.
// It takes the providers' abilities from an earlier result while they are recent.
func (c Checker) Connections(ctx context.Context, earlier Connections) Connections {
	d := &run{Checker: c}
	found := Connections{At: c.Clock.Now(), topUpCosts: map[string]money.Amount{}, providers: map[string]provider{}}
	found.ProxyValid = d.proxy(ctx)
	networks := c.Config.Networks()
	if len(networks) == 0 {
		d.fail("rpc", "no network has an RPC URL, so Teppi pays nothing", "add a JSON-RPC URL under [rpc], such as base = [\"https://…\"]")
	}
	answers := c.askProviders(ctx, networks, earlier)
	for at, n := range networks {
		var lags []time.Duration
		for i, p := range answers[at] {
			found.providers[n.URLs[i]] = p
			d.checks = append(d.checks, p.checks...)
			if p.works {
				lags = append(lags, p.lag)
				found.topUpCosts[n.Rail.Network] = p.topUpCost
			}
		}
		if len(lags) > 0 {
			d.chainClock(n, lags)
		}
	}
	found.Checks = d.checks
	return found
}

// askProviders asks all at once, so that one that hangs takes no time from the others.
func (c Checker) askProviders(ctx context.Context, networks []config.Network, earlier Connections) [][]provider {
	answers := make([][]provider, len(networks))
	var asking sync.WaitGroup
	for at, n := range networks {
		answers[at] = make([]provider, len(n.URLs))
		for i, address := range n.URLs {
			asking.Go(func() {
				d := &run{Checker: c}
				answers[at][i] = d.endpoint(ctx, n, i, earlier.providers[address])
				answers[at][i].checks = d.checks
			})
		}
	}
	asking.Wait()
	return answers
}

func (d *run) proxy(ctx context.Context) (valid bool) {
	setting := d.Config.Probe.Proxy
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

// endpoint asks one endpoint, alone, each kind of question that settling needs.
func (d *run) endpoint(ctx context.Context, n config.Network, i int, earlier provider) provider {
	name := fmt.Sprintf("%s[%d]", n.Key, i+1)
	replace := fmt.Sprintf("URL number %d under %s", i+1, n.Key)
	reader, err := connect.Open(n.Rail, n.URLs[i:i+1], d.Clock)
	if err != nil {
		d.fail(name, err.Error(), "correct "+replace)
		return provider{}
	}
	defer reader.Close()
	if err := reader.Verify(ctx); errors.Is(err, pay.ErrWrongChain) {
		d.fail(name, err.Error(), "replace "+replace+" with one for "+n.Rail.Name)
		return provider{}
	} else if err != nil {
		d.fail(name, err.Error(), "check "+replace+" and its key with the provider, or remove it")
		return provider{}
	}
	head, headErr := reader.Head(ctx)
	lag := d.Clock.Now().Sub(head.At).Round(time.Second)
	final, err := reader.Finalized(ctx)
	if err = errors.Join(headErr, err); err != nil {
		d.fail(name, err.Error(), "replace "+replace+" with a node that knows the block tag \"finalized\"")
		return provider{}
	}
	topUpCost, err := reader.TopUpCost(ctx)
	if err != nil {
		d.fail(name, err.Error(), "check "+replace+" with the provider, or remove it")
		return provider{}
	}
	host, finality := reader.Health()[0].Host, head.At.Sub(final.At)
	if finality > pay.LongestLag {
		d.warn(name, fmt.Sprintf("%s: the final block is %s behind the newest, so payments take that long to settle", host, finality),
			"add another provider under "+n.Key)
	} else {
		d.ok(name, "%s serves %s and its USDC; finality takes %s", host, n.Rail.Name, finality)
	}
	p := provider{works: true, lag: lag, topUpCost: topUpCost}
	if earlier.works && d.Clock.Now().Sub(earlier.abilitiesAt).Abs() < abilitiesLast {
		p.abilities, p.abilitiesAt = earlier.abilities, earlier.abilitiesAt
	} else if p.abilities, err = reader.Abilities(ctx); err == nil {
		p.abilitiesAt = d.Clock.Now()
	} else {
		d.warn(name+" abilities", err.Error(), "check "+replace+" with the provider")
		return p
	}
	d.abilities(name+" abilities", n, p.abilities)
	return p
}

// abilities says what an endpoint can and can't do. Teppi pays and settles without any of them.
func (d *run) abilities(name string, n config.Network, a pay.Abilities) {
	var says []string
	if len(a.Can) > 0 {
		says = append(says, "it can "+strings.Join(a.Can, "; "))
	}
	if len(a.Cannot) > 0 {
		says = append(says, "it can't "+strings.Join(a.Cannot, "; "))
	}
	if a.Lacks != "" {
		d.warn(name, strings.Join(says, ", but "), a.Lacks+" under "+n.Key)
		return
	}
	d.ok(name, "%s", strings.Join(says, ", but "))
}

func (d *run) chainClock(n config.Network, lags []time.Duration) {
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
