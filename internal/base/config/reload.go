package config

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/teppi/teppi/internal/base/text"
)

// File is the file that a Config was loaded from. A daemon can reload its budgets, its funding limits and its deny and pay rules.
//
// A Config, a Budget, a Funding and a Catalog are plain values, and stay as they were loaded. Their Current methods give what is
// in force after a reload.
type File struct {
	Path string

	environ []string
	// first is what Load read, and loaded what that gave.
	first  []byte
	loaded Config
	// reloaded is nil until the first reload.
	reloaded atomic.Pointer[Config]
}

// File returns the file behind the settings, or nil if Load did not make them.
func (c Config) File() *File { return c.file }

func (f *File) latest() *Config {
	if f == nil {
		return nil
	}
	return f.reloaded.Load()
}

// Current returns the settings that are in force.
func (c Config) Current() Config {
	c.Budget, c.Funding, c.Catalog = c.Budget.Current(), c.Funding.Current(), c.Catalog.Current()
	return c
}

// Current returns the budget that is in force.
func (b Budget) Current() Budget {
	if c := b.file.latest(); c != nil {
		return c.Budget
	}
	return b
}

// Current returns the funding limits that are in force.
func (f Funding) Current() Funding {
	if c := f.file.latest(); c != nil {
		return c.Funding
	}
	return f
}

// Current returns the catalog's settings, with the rules that are in force.
func (c Catalog) Current() Catalog {
	if latest := c.file.latest(); latest != nil {
		c.Deny, c.Pay = latest.Catalog.Deny, latest.Catalog.Pay
	}
	return c
}

func (f *File) attach(c Config) Config {
	c.file, c.Budget.file, c.Funding.file, c.Catalog.file = f, f, f, f
	return c
}

// First returns the file's contents as Load read them.
func (f *File) First() []byte { return f.first }

// Read returns the file's contents now.
func (f *File) Read() ([]byte, error) {
	// A pipe has nothing more to give, and reading it could wait for ever.
	if info, err := os.Stat(f.Path); err == nil && !info.Mode().IsRegular() {
		return f.first, nil
	}
	return os.ReadFile(f.Path)
}

// Reload puts new contents of the file in force. It returns the keys that this changed, and those that differ from the running
// ones but need a restart. After an error, nothing has changed. Only one goroutine may call it at a time.
func (f *File) Reload(written []byte) (changed, needRestart []string, err error) {
	if len(bytes.TrimSpace(text.TrimBOM(written))) == 0 && !bytes.Equal(written, f.first) {
		return nil, nil, fmt.Errorf("%s is empty", f.Path)
	}
	wanted, err := f.parse(written)
	if err != nil {
		return nil, nil, err
	}
	running := f.loaded.Current()
	if err := f.checkNothingIsLost(written, running, wanted); err != nil {
		return nil, nil, fmt.Errorf("%s may have been cut short: %w", f.Path, err)
	}
	next := running
	next.Budget, next.Funding = wanted.Budget, wanted.Funding
	next.Catalog.Deny, next.Catalog.Pay = wanted.Catalog.Deny, wanted.Catalog.Pay
	needRestart = differences(next, wanted)
	if next.validate() != nil {
		return nil, needRestart, fmt.Errorf("the new limits in %s depend on settings that need a restart", f.Path)
	}
	f.reloaded.Store(&next)
	return differences(running, next), needRestart, nil
}

// checkNothingIsLost refuses a file that would lift a limit by leaving its key out, since the first half of a file is often valid.
func (f *File) checkNothingIsLost(written []byte, running, wanted Config) error {
	// In kept, a limit that the file leaves out has its running value. In wanted, it has its default.
	kept := Default()
	kept.Budget, kept.Funding, kept.Catalog.Deny = running.Budget, running.Funding, slices.Clone(running.Catalog.Deny)
	kept.Funding.CoinPrices = maps.Clone(running.Funding.CoinPrices)
	if err := decode(written, &kept); err != nil {
		return err
	}
	if err := override(&kept, f.environ); err != nil {
		return err
	}
	dropped := func(pattern string) bool { return !slices.Contains(wanted.Catalog.Deny, pattern) }
	noHigher := func(kept, wanted Dollars) bool { return !kept.Exceeds(wanted.Amount) }
	for _, limit := range []struct {
		key    string
		lifted bool
	}{
		{"budget.per_seller_per_day", wanted.Budget.PerSellerPerDay.Exceeds(kept.Budget.PerSellerPerDay.Amount)},
		{"budget.per_call", wanted.Budget.PerCall.Exceeds(kept.Budget.PerCall.Amount)},
		{"funding.eth_price", kept.Funding.EthPrice.Exceeds(wanted.Funding.EthPrice.Amount)},
		{"funding.pol_price", kept.Funding.PolPrice.Exceeds(wanted.Funding.PolPrice.Amount)},
		{"funding.avax_price", kept.Funding.AvaxPrice.Exceeds(wanted.Funding.AvaxPrice.Amount)},
		{"a key of funding.coin_prices", !maps.EqualFunc(kept.Funding.CoinPrices, wanted.Funding.CoinPrices, noHigher)},
		{"catalog.deny", slices.ContainsFunc(kept.Catalog.Deny, dropped)},
	} {
		if limit.lifted {
			return fmt.Errorf("%s is gone, and its default allows more: write the value that you want", limit.key)
		}
	}
	if rules := wanted.Catalog.Pay; len(rules) > 0 {
		last := rules[len(rules)-1]
		if slices.ContainsFunc(running.Catalog.Pay, last.partOf) && !slices.ContainsFunc(running.Catalog.Pay, last.same) {
			return errors.New("the last catalog.pay rule has lost a key, so it selects more: put the key back, or restart Teppi")
		}
	}
	return nil
}

// partOf reports whether the other rule has every key of this one, with the same value.
func (r PayRule) partOf(other PayRule) bool {
	samePrice := r.MaxPrice == nil || other.MaxPrice != nil && r.MaxPrice.Cmp(other.MaxPrice.Amount) == 0
	return samePrice && (r.Host == "" || r.Host == other.Host) && (r.Class == "" || r.Class == other.Class)
}

func (r PayRule) same(other PayRule) bool { return r.partOf(other) && other.partOf(r) }

// differences names the keys whose values differ. It leaves the values out, since some are secrets.
func differences(a, b Config) []string {
	return differingKeys("", reflect.ValueOf(a), reflect.ValueOf(b))
}

func differingKeys(section string, a, b reflect.Value) (keys []string) {
	for i := range a.NumField() {
		field := a.Type().Field(i)
		key := field.Tag.Get("toml")
		switch {
		case key == "":
		case field.Tag.Get("envPrefix") != "":
			keys = append(keys, differingKeys(section+key+".", a.Field(i), b.Field(i))...)
		case field.Type == reflect.TypeFor[RPC]():
			keys = append(keys, differingURLs(a.Field(i).Interface().(RPC), b.Field(i).Interface().(RPC))...)
		case !reflect.DeepEqual(a.Field(i).Interface(), b.Field(i).Interface()):
			keys = append(keys, section+key)
		}
	}
	return keys
}

func differingURLs(a, b RPC) (keys []string) {
	both := maps.Clone(a)
	maps.Copy(both, b)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if !slices.Equal(a[name], b[name]) {
			keys = append(keys, "rpc."+name)
		}
	}
	return keys
}
