// Package config reads Teppi's one configuration file and the environment.
//
// The template that `teppi init` writes is also the source of the defaults, so
// the two cannot disagree.
package config

import (
	_ "embed"
	"fmt"
	"net/netip"
	"path/filepath"
	"time"

	"github.com/teppi/teppi/internal/base/money"
)

// Template is the commented file that a new installation starts from.
//
//go:embed teppi.toml
var Template []byte

// Config is every setting. The key a.b is overridden by the variable TEPPI_A_B, except in networks, witnesses, catalog.pay
// and catalog.values.
type Config struct {
	DataDir        string `toml:"data_dir" validate:"required"`
	DatabaseURL    string `toml:"database_url"`
	PassphraseFile string `toml:"passphrase_file"`

	API     API     `toml:"api" envPrefix:"API_"`
	RPC     RPC     `toml:"rpc" env:"-" validate:"dive,dive,http_url"`
	Budget  Budget  `toml:"budget" envPrefix:"BUDGET_"`
	Wallets Wallets `toml:"wallets" envPrefix:"WALLETS_"`
	Funding Funding `toml:"funding" envPrefix:"FUNDING_"`
	Probe   Probe   `toml:"probe" envPrefix:"PROBE_"`
	Catalog Catalog `toml:"catalog" envPrefix:"CATALOG_"`

	Evidence Evidence `toml:"evidence" envPrefix:"EVIDENCE_"`

	Described map[string]Described `toml:"networks" env:"-" validate:"dive"`
	Witnesses []Witness            `toml:"witnesses" env:"-" validate:"dive"`

	file *File
}

// Witness is a third party that cosigns the public log.
type Witness struct {
	URL string `toml:"url" validate:"http_url"`
	Key string `toml:"key" validate:"required"`
}

// API is the listeners.
type API struct {
	Listen         string `toml:"listen" validate:"listen"`
	OperatorListen string `toml:"operator_listen" validate:"listen"`
	OperatorToken  string `toml:"operator_token" validate:"omitempty,min=16"`
	PublicURL      string `toml:"public_url" validate:"omitempty,http_url"`

	TrustedProxies []netip.Prefix `toml:"trusted_proxies"`
	CheckCache     Duration       `toml:"check_cache"`
	MaxInFlight    int            `toml:"max_in_flight" validate:"min=1"`
}

// Budget is the most that may be spent.
type Budget struct {
	PerDay          Dollars `toml:"per_day"`
	PerSellerPerDay Dollars `toml:"per_seller_per_day"`
	PerCall         Dollars `toml:"per_call"`
	FollowUpShare   float64 `toml:"follow_up_share" validate:"min=0,max=1"`
	BoostShare      float64 `toml:"boost_share" validate:"min=0,max=1"`

	file *File
}

// Wallets describes the pool.
type Wallets struct {
	Size    int    `toml:"size" validate:"min=5,max=100000"`
	MaxSize int    `toml:"max_size" validate:"min=0,max=100000"`
	Policy  string `toml:"policy" validate:"oneof=rotate retire_before_publish"`
}

// The values of wallets.policy.
const (
	Rotate              = "rotate"
	RetireBeforePublish = "retire_before_publish"
)

// Funding is the cap on topping wallets up, and the prices at which gas counts
// against it.
type Funding struct {
	PerDay    Dollars `toml:"per_day"`
	EthPrice  Dollars `toml:"eth_price"`
	PolPrice  Dollars `toml:"pol_price"`
	AvaxPrice Dollars `toml:"avax_price"`
	// CoinPrices are those of the other coins, by their symbols in lower case.
	CoinPrices map[string]Dollars `toml:"coin_prices" env:"-"`

	file *File
}

// Probe says how often and how gently sellers are probed.
type Probe struct {
	DrawsPerDayNew  float64        `toml:"draws_per_day_new" validate:"gt=0,max=86400"`
	DrawsPerDay     float64        `toml:"draws_per_day" validate:"gt=0,max=86400"`
	FollowUpsPerDay float64        `toml:"follow_ups_per_day" validate:"min=0,max=86400"`
	WatchEvery      Duration       `toml:"watch_every"`
	Pace            Duration       `toml:"pace"`
	MissedAfter     Duration       `toml:"missed_after"`
	Workers         int            `toml:"workers" validate:"min=1,max=10000"`
	MemoryMB        int            `toml:"memory_mb" validate:"min=64,max=1000000"`
	SellerMBPerDay  int            `toml:"seller_mb_per_day" validate:"min=1,max=1000000"`
	AllowAddresses  []netip.Prefix `toml:"allow_addresses"`
	Proxy           string         `toml:"proxy" validate:"omitempty,url"`
}

// Catalog says which listings are followed and which capabilities are paid.
type Catalog struct {
	Sources   []string  `toml:"sources" validate:"dive,http_url"`
	SyncEvery Duration  `toml:"sync_every"`
	Deny      []string  `toml:"deny" validate:"dive,required"`
	Pay       []PayRule `toml:"pay" env:"-" validate:"dive"`

	file   *File
	Values map[string]FieldValue `toml:"values" env:"-"`
}

// PayRule selects imported capabilities to pay. Every field that is set must match.
type PayRule struct {
	Host  string `toml:"host" validate:"excludesall=/ "`
	Class string `toml:"class"`
	// MaxPrice is nil if any price will do. At zero, the rule selects nothing.
	MaxPrice *Dollars `toml:"max_price"`
}

// Evidence names an S3-compatible bucket, if there is an endpoint.
type Evidence struct {
	Endpoint  string `toml:"endpoint" validate:"required_with=Bucket,omitempty,http_url"`
	Region    string `toml:"region"`
	Bucket    string `toml:"bucket" validate:"required_with=Endpoint"`
	Prefix    string `toml:"prefix"`
	AccessKey string `toml:"access_key" validate:"required_with=Endpoint"`
	SecretKey string `toml:"secret_key" validate:"required_with=Endpoint"`
}

// KeyDir is where the seed and the signing keys rest.
func (c Config) KeyDir() string { return filepath.Join(c.DataDir, "keys") }

// PostgresDir is where the private cluster lives.
func (c Config) PostgresDir() string { return filepath.Join(c.DataDir, "postgres") }

// Dollars is a sum that is written in dollars.
type Dollars struct{ money.Amount }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Dollars) UnmarshalText(text []byte) (err error) {
	d.Amount, err = money.ParseDollars(string(text))
	return err
}

// Duration is a length of time that is written with its unit.
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(string(text)); err != nil || d.Duration < 0 {
		return fmt.Errorf(`%q is not a length of time: write it like "30s", "5m" or "12h"`, text)
	}
	return nil
}
