package config

import (
	"errors"
	"fmt"
	"net"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-playground/validator/v10"
)

// fixes says what to do about each kind of fault. %s is the rule's parameter.
var fixes = map[string]string{
	"required":      "must not be empty",
	"required_with": "must be set, as a bucket needs an endpoint, a name and both keys",
	"listen":        `must be a host and a port, such as "127.0.0.1:8402"`,
	"http_url":      "must be a URL that starts with https:// or http://",
	"url":           `must be a URL, such as "socks5://host:1080"`,
	"eth_addr":      "must be 0x and 40 hex digits",
	"min":           "must be at least %s",
	"max":           "must be at most %s",
	"gt":            "must be more than %s",
	"oneof":         "must be one of: %s",
	"excludesall":   `must be a host name alone, such as "*.example.com"`,
}

// tableKey is how the validator writes a key of a table such as rpc.
var tableKey = regexp.MustCompile(`\[([^0-9\]][^\]]*)\]`)

func (c Config) validate() error {
	v := validator.New(validator.WithRequiredStructEnabled())
	v.RegisterTagNameFunc(func(f reflect.StructField) string { return f.Tag.Get("toml") })
	if err := v.RegisterValidation("listen", isListenAddress); err != nil {
		return err
	}
	var problems []error
	faults, _ := errors.AsType[validator.ValidationErrors](v.Struct(c))
	for _, f := range faults {
		// The value is left out: an RPC URL often holds a key.
		fix := strings.Replace(fixes[f.Tag()], "%s", f.Param(), 1)
		key := tableKey.ReplaceAllString(strings.TrimPrefix(f.Namespace(), "Config."), ".$1")
		problems = append(problems, fmt.Errorf("%s %s", key, fix))
	}

	problems = append(problems, c.checkNetworks())
	if !c.Budget.PerDay.IsZero() && len(c.Networks()) == 0 {
		problems = append(problems, errors.New("budget.per_day is set but there is no network to pay on: add a URL under [rpc]"))
	}
	if c.Wallets.Policy == RetireBeforePublish && !c.Budget.PerDay.IsZero() && c.Funding.PerDay.IsZero() {
		problems = append(problems, errors.New("wallets.policy retire_before_publish replaces wallets every day, so it needs funding.per_day"))
	}
	if c.Probe.MissedAfter.Duration < time.Minute {
		problems = append(problems, errors.New(`probe.missed_after must be at least "1m"`))
	}
	if every := c.Probe.WatchEvery.Duration; every != 0 && every < time.Minute {
		problems = append(problems, errors.New(`probe.watch_every must be at least "1m", or "0s" for no free checks`))
	}
	if c.Catalog.SyncEvery.Duration < time.Minute {
		problems = append(problems, errors.New(`catalog.sync_every must be at least "1m"`))
	}
	problems = append(problems, c.Catalog.checkValues())
	return errors.Join(problems...)
}

func isListenAddress(f validator.FieldLevel) bool {
	_, port, err := net.SplitHostPort(f.Field().String())
	_, portErr := strconv.ParseUint(port, 10, 16)
	return err == nil && portErr == nil
}
