package runner

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/teppi/teppi/assay/internal/suite"
)

const (
	openRouterPrefix = "openrouter:"
	directPrefix     = "direct:"
	agentPrefix      = "erc8004:"

	// everyEndpoint stands for all that OpenRouter lists for the model.
	everyEndpoint = openRouterPrefix + "*"
)

// Plan says which hosts of one model are graded, and how.
type Plan struct {
	Model     string   `toml:"model"`
	Reference string   `toml:"reference"`
	Hosts     []string `toml:"hosts"`
	// Suite is the path of a fixed suite, or empty for the generated one.
	Suite   string `toml:"suite"`
	Repeats int    `toml:"repeats"`
	// MaxCases is the most that a host in doubt is asked. Zero means the default, which Plan.limit works out.
	MaxCases int `toml:"max_cases"`
	// MaxCost is in US dollars, and caps what one run spends.
	MaxCost  string `toml:"max_cost"`
	Operator string `toml:"operator"`
	Stance   string `toml:"stance"`
}

// Check finds what is wrong with the plan without asking anyone.
func (p Plan) Check() error {
	if _, err := p.targets(); err != nil {
		return err
	}
	switch {
	case !word.MatchString(p.Model):
		return fmt.Errorf("the model is %q: give its id, such as z-ai/glm-5.3", p.Model)
	case !slices.Contains([]string{"", "ran-grader", "vouches"}, p.Stance):
		return fmt.Errorf("the stance is %q: it must be ran-grader or vouches", p.Stance)
	case p.MaxCost != "" && dollars(p.MaxCost) == nil:
		return fmt.Errorf("the cost limit is %q: give US dollars, such as 2.50", p.MaxCost)
	}
	cases, err := p.Cases("")
	switch {
	case err != nil || p.MaxCases == 0:
		return err
	case p.Suite != "":
		return errors.New("a fixed suite has no further cases to ask, so it takes no limit on them: set its repeats instead")
	case p.MaxCases < len(cases.Cases) || p.MaxCases > suite.MaxRequests:
		return fmt.Errorf("the limit on cases is %d: it must be between the first %d and %d", p.MaxCases, len(cases.Cases), suite.MaxRequests)
	}
	return nil
}

// limit is the most cases that a host is asked. A fixed suite has no more to
// ask. A run smaller than the default is a quick look, which would always be in doubt.
func (p Plan) limit(cases *suite.Suite) int {
	first := len(cases.Asked())
	if cases.Seed == "" || p.MaxCases == 0 && suite.Rounds(first) < suite.DefaultRounds {
		return first
	}
	return max(first, suite.Size(suite.Rounds(cmp.Or(p.MaxCases, suite.MaxRequests))))
}

func (p Plan) stance() string { return cmp.Or(p.Stance, "ran-grader") }

// Cases returns the plan's suite. An empty seed draws a fresh one.
func (p Plan) Cases(seed string) (*suite.Suite, error) {
	if p.Suite == "" {
		return suite.Generate(cmp.Or(seed, rand.Text()), cmp.Or(p.Repeats, suite.DefaultRounds))
	}
	if seed != "" {
		return nil, errors.New("a fixed suite has no seed")
	}
	data, err := os.ReadFile(p.Suite)
	if err != nil {
		return nil, err
	}
	s, err := suite.Parse(data, p.Repeats)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Suite, err)
	}
	return s, nil
}

// Only narrows the plan to its reference and those of its hosts that are named.
func (p Plan) Only(names []string) Plan {
	var hosts []string
	for _, name := range names {
		if spec := p.spec(name); spec != "" {
			hosts = append(hosts, spec)
		}
	}
	p.Hosts = append(hosts, p.Reference)
	return p
}

// Covers reports whether the plan grades the named host.
func (p Plan) Covers(name string) bool { return p.spec(name) != "" }

// Contact is the URL at which the named host takes notices, if the plan has one.
func (p Plan) Contact(name string) string {
	t, _ := parseTarget(p.spec(name))
	return t.contact
}

// spec is the named host as the plan writes it, with its options.
func (p Plan) spec(name string) string {
	targets, _ := p.targets()
	if i := slices.IndexFunc(targets, func(t target) bool { return t.name == name }); i >= 0 {
		return targets[i].spec
	}
	if strings.HasPrefix(name, openRouterPrefix) && slices.ContainsFunc(targets, func(t target) bool { return t.name == everyEndpoint }) {
		return name
	}
	return ""
}

// targets has the reference first, and each host once.
func (p Plan) targets() ([]target, error) {
	if p.Reference == "" {
		return nil, errors.New("name the reference, which is the lab's own endpoint: openrouter:<tag> or direct:<host>")
	}
	reference, err := parseTarget(p.Reference)
	if err != nil {
		return nil, err
	}
	hosts := p.Hosts
	switch {
	case reference.name == everyEndpoint:
		return nil, errors.New("the reference is one endpoint, not " + everyEndpoint)
	case len(hosts) == 0 && !strings.HasPrefix(reference.name, openRouterPrefix):
		return nil, errors.New("name the hosts to grade, or " + everyEndpoint + " for all that OpenRouter lists")
	case len(hosts) == 0:
		hosts = []string{everyEndpoint}
	}
	targets := []target{reference}
	for _, spec := range hosts {
		t, err := parseTarget(spec)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(targets, func(other target) bool { return other.name == t.name }); i < 0 {
			targets = append(targets, t)
		} else if t.spec != t.name && t.spec != targets[i].spec {
			return nil, fmt.Errorf("%s is named twice, with different options", t.name)
		}
	}
	return targets, nil
}

var (
	word    = regexp.MustCompile(`^[[:graph:]]+$`)
	decimal = regexp.MustCompile(`^\d{1,12}(\.\d{1,30})?$`)
)

// dollars is nil for anything but a plain amount.
func dollars(text string) *big.Rat {
	text = strings.TrimPrefix(text, "$")
	if !decimal.MatchString(text) {
		return nil
	}
	amount, _ := new(big.Rat).SetString(text)
	return amount
}
