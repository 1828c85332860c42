package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
)

// RPC holds the JSON-RPC URLs of each network, by its name with underscores for hyphens.
type RPC map[string][]string

// Described is an EVM network that is not built in, with a dollar token that takes EIP-3009 authorizations.
type Described struct {
	ChainID      int64  `toml:"chain_id" validate:"min=1"`
	Token        string `toml:"token" validate:"eth_addr"`
	TokenName    string `toml:"token_name" validate:"required"`
	TokenVersion string `toml:"token_version" validate:"required"`
	Decimals     int    `toml:"decimals" validate:"min=6,max=18"`
	Coin         string `toml:"coin" validate:"required"`
	Test         bool   `toml:"test"`
}

// Network is a rail that the operator has given endpoints for.
type Network struct {
	Rail rails.Rail
	Key  string // its key in the file
	URLs []string
}

func keyOf(r rails.Rail) string { return strings.ReplaceAll(r.Name, "-", "_") }

// Rails lists the built-in networks, and then the described ones.
func (c Config) Rails() []rails.Rail {
	all := rails.All()
	for _, name := range slices.Sorted(maps.Keys(c.Described)) {
		d := c.Described[name]
		all = append(all, rails.EVM(rails.Rail{
			Name: name, ChainID: d.ChainID, Asset: d.Token, TokenName: d.TokenName, TokenVersion: d.TokenVersion,
			Decimals: d.Decimals, Coin: strings.ToUpper(d.Coin), Test: d.Test, Described: true,
		}))
	}
	return all
}

// Networks lists the rails that have a URL.
func (c Config) Networks() (configured []Network) {
	for _, rail := range c.Rails() {
		if urls := c.RPC[keyOf(rail)]; len(urls) > 0 {
			configured = append(configured, Network{Rail: rail, Key: "rpc." + keyOf(rail), URLs: urls})
		}
	}
	return configured
}

// Coin returns the coin that pays for gas on a rail, and the price of one.
func (f Funding) Coin(r rails.Rail) (symbol string, price money.Amount) {
	_, price = f.price(r.Coin)
	return r.Coin, price
}

func (f Funding) price(coin string) (key string, price money.Amount) {
	name := strings.ToLower(coin)
	if own, found := map[string]Dollars{"eth": f.EthPrice, "pol": f.PolPrice, "avax": f.AvaxPrice}[name]; found {
		return "funding." + name + "_price", own.Amount
	}
	return "funding.coin_prices." + name, f.CoinPrices[name].Amount
}

var networkName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

func (c Config) checkNetworks() error {
	var problems []error
	fail := func(format string, args ...any) { problems = append(problems, fmt.Errorf(format, args...)) }
	var keys []string
	all := c.Rails()
	for i, r := range all {
		keys = append(keys, keyOf(r))
		if !r.Described {
			continue
		}
		same := slices.IndexFunc(all[:i], func(other rails.Rail) bool { return other.Network == r.Network || keyOf(other) == r.Name })
		switch written := c.Described[r.Name].Token; {
		case !networkName.MatchString(r.Name):
			fail("networks.%s: name a network with lower-case letters, digits and _", r.Name)
		case same >= 0:
			fail("networks.%s has the name or the chain id of %s: remove it, and put its URLs under rpc.%[2]s", r.Name, keyOf(all[same]))
		case written != r.Asset && written != strings.ToLower(written):
			fail("networks.%s.token fails its checksum, so it holds a typing mistake: copy it again", r.Name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.RPC)) {
		if !slices.Contains(keys, key) {
			fail("rpc.%s is not a setting: check its spelling, or describe it under [networks.%[1]s]. The networks are %s",
				key, strings.Join(keys, ", "))
		}
	}
	networks := c.Networks()
	for _, n := range networks {
		if n.Rail.Test && slices.ContainsFunc(networks, func(other Network) bool { return !other.Rail.Test }) {
			fail("%s is a test network and can't share a database with real ones: give it a config and a database of its own", n.Key)
		}
		if key, price := c.Funding.price(n.Rail.Coin); price.IsZero() {
			fail("%s must be more than 0, or gas would go uncounted", key)
		}
	}
	for _, coin := range slices.Sorted(maps.Keys(c.Funding.CoinPrices)) {
		if key, _ := c.Funding.price(coin); key != "funding.coin_prices."+coin {
			fail("funding.coin_prices.%s would not be read: write it as %s", coin, key)
		}
	}
	return errors.Join(problems...)
}

// overrideTable applies a variable that names a key of rpc or of funding.coin_prices. It passes over any other.
func (c *Config) overrideTable(name, value string) error {
	if key, found := strings.CutPrefix(name, "TEPPI_RPC_"); found && value != "" {
		known := func(r rails.Rail) bool { return keyOf(r) == strings.ToLower(key) }
		if slices.ContainsFunc(c.Rails(), known) {
			c.RPC[strings.ToLower(key)] = strings.Split(value, ",")
		}
	}
	if coin, found := strings.CutPrefix(name, "TEPPI_FUNDING_COIN_PRICES_"); found && value != "" {
		price, err := money.ParseDollars(value)
		c.Funding.CoinPrices[strings.ToLower(coin)] = Dollars{price}
		return err
	}
	return nil
}
