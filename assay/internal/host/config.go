package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/teppi/teppi/assay/internal/hostkey"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/openrouter"
	"github.com/teppi/teppi/internal/base/clock"
)

const (
	defaultPort = 8787
	defaultBody = 1 << 20
	// A verifier's longest run is 2,000 cases, and it asks some of them again.
	defaultChatsPerClient = 3000
	// One client that uses its whole share must leave room for such a run.
	defaultChats = 2 * defaultChatsPerClient
	// maxSafe is the greatest whole number that JSON carries exactly.
	maxSafe = 1<<53 - 1
)

// Config is all that a host needs besides its database.
type Config struct {
	Listen    string // host:port
	PublicURL string // empty is http://localhost:<port>
	Upstream  Upstream

	Chain   onchain.Config
	Agent   uint64
	Relayer *onchain.Wallet
	Key     hostkey.Key
	Retired []hostkey.Public

	BatchWait time.Duration // the longest that a receipt waits for a batch
	BatchMax  int
	ImportDir string // where receipts.jsonl and batches.jsonl may lie; empty for nowhere

	Limits         Limits
	TrustedProxies []netip.Prefix // whose X-Forwarded-For is believed, besides loopback's
	CORSOrigins    []string

	Clock clock.Clock  // nil is the system's
	Log   *slog.Logger // nil discards
}

// Limits bound what strangers can make the host's owner spend. Counts are for
// any one hour. Zero is no limit, except that a body is then 1 MiB at most.
type Limits struct {
	BodyBytes      int
	Tokens         int
	ChatsPerClient int
	Chats          int
	Cosigns        int
}

// KeyPath is where the current signing key lies.
func KeyPath(getenv func(string) string) string {
	return cmp.Or(getenv("HOST_JWK_PATH"), ".keys/host.jwk.json")
}

// LoadKey reads the current signing key.
func LoadKey(getenv func(string) string) (hostkey.Key, error) {
	key, err := hostkey.Load(KeyPath(getenv))
	if errors.Is(err, fs.ErrNotExist) {
		return key, fmt.Errorf("no signing key at %s: run `assay keygen`, or set HOST_JWK_PATH", KeyPath(getenv))
	}
	return key, err
}

// PublicURL is the address at which others reach the host.
func PublicURL(getenv func(string) string) (string, error) {
	v := variables{getenv: getenv}
	address := cmp.Or(v.url("PUBLIC_URL"), localURL(v.number("PORT", defaultPort, 0, math.MaxUint16)))
	return address, errors.Join(v.problems...)
}

func localURL(port int) string { return fmt.Sprint("http://localhost:", port) }

// ReadConfig reads the environment, and reports all that is wrong with it at once.
func ReadConfig(getenv func(string) string) (Config, error) {
	v := variables{getenv: getenv}
	for _, name := range []string{"UPSTREAM_MODEL", "MONAD_RPC_URL", "ANCHOR_ADDRESS", "HOST_AGENT_ID"} {
		v.require(name)
	}
	c := Config{
		Listen:    net.JoinHostPort(getenv("BIND_ADDRESS"), strconv.Itoa(v.number("PORT", defaultPort, 0, math.MaxUint16))),
		PublicURL: v.url("PUBLIC_URL"),
		Upstream:  v.upstream(),
		Agent:     uint64(v.number("HOST_AGENT_ID", 0, 0, maxSafe)),
		BatchWait: time.Duration(v.number("BATCH_SECONDS", 300, 1, 86400)) * time.Second,
		BatchMax:  v.number("BATCH_MAX", 64, 1, 65536),
		Limits: Limits{
			BodyBytes:      v.number("MAX_BODY_BYTES", defaultBody, 1, 1<<30),
			Tokens:         v.number("MAX_TOKENS", 0, 0, math.MaxInt32),
			ChatsPerClient: v.number("CHAT_LIMIT_PER_CLIENT", defaultChatsPerClient, 0, math.MaxInt32),
			Chats:          v.number("CHAT_LIMIT", defaultChats, 0, math.MaxInt32),
			Cosigns:        v.number("COSIGN_LIMIT", 120, 0, math.MaxInt32),
		},
		CORSOrigins: v.list("CORS_ORIGINS"),
	}
	var err error
	c.Chain, err = onchain.ReadConfig(getenv)
	v.note(err)
	c.Relayer, err = onchain.ReadWallet(getenv, "RELAYER_PRIVATE_KEY")
	v.note(err)
	c.Key, err = LoadKey(getenv)
	v.note(err)
	for _, path := range v.list("RETIRED_JWK_PATHS") {
		key, err := hostkey.LoadPublic(path)
		if err != nil {
			v.note(fmt.Errorf("RETIRED_JWK_PATHS: %w", err))
		}
		c.Retired = append(c.Retired, key)
	}
	for _, text := range v.list("TRUSTED_PROXIES") {
		if address, err := netip.ParseAddr(text); err == nil {
			text = fmt.Sprint(address, "/", address.BitLen())
		}
		network, err := netip.ParsePrefix(text)
		if err != nil {
			v.note(fmt.Errorf("TRUSTED_PROXIES: %q is neither an IP address nor a range such as 10.0.0.0/8", text))
		}
		c.TrustedProxies = append(c.TrustedProxies, network)
	}
	return c, errors.Join(v.problems...)
}

// variables reads the environment and gathers what is wrong with it.
type variables struct {
	getenv   func(string) string
	problems []error
}

func (v *variables) note(problem error) { v.problems = append(v.problems, problem) }

func (v *variables) require(name string) string {
	if v.getenv(name) == "" {
		v.note(fmt.Errorf("%s is not set", name))
	}
	return v.getenv(name)
}

func (v *variables) number(name string, unset, least, most int) int {
	text := v.getenv(name)
	if text == "" {
		return unset
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		v.note(fmt.Errorf("%s is %q: it must be a whole number from %d to %d", name, text, least, most))
	}
	return n
}

func (v *variables) list(name string) (items []string) {
	for item := range strings.SplitSeq(v.getenv(name), ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (v *variables) url(name string) string {
	text := v.getenv(name)
	if u, err := url.Parse(text); text != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		v.note(fmt.Errorf("%s must start with https:// or http://", name))
	}
	return strings.TrimRight(text, "/")
}

// upstream pairs each key with its own URL, so that neither reaches the other's.
func (v *variables) upstream() Upstream {
	u := Upstream{URL: v.url("UPSTREAM_URL"), Model: v.getenv("UPSTREAM_MODEL"), Provider: v.getenv("UPSTREAM_PROVIDER")}
	if u.URL == "" {
		u.URL, u.Key = openrouter.API+"/chat/completions", v.require("OPENROUTER_API_KEY")
		return u
	}
	u.Key = v.getenv("UPSTREAM_API_KEY")
	if parsed, err := url.Parse(u.URL); err == nil && parsed.Scheme == "http" && u.Key != "" && !isLoopback(parsed.Hostname()) {
		v.note(errors.New("UPSTREAM_URL must be https, or UPSTREAM_API_KEY would cross the network in clear"))
	}
	return u
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
