package runner

import (
	"errors"
	"fmt"
	"math/big"
	"net/url"
	"regexp"
	"strings"

	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/internal/net/dial"
)

// target is a host as a person writes it: a name, then options after commas.
type target struct {
	spec, name string
	url        string
	// keyVariable names the environment variable that holds the API key.
	keyVariable string
	model       string
	contact     string
	price       *price
}

var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

func parseTarget(spec string) (target, error) {
	parts := strings.Split(spec, ",")
	t := target{spec: strings.TrimSpace(spec), name: strings.TrimSpace(parts[0])}
	if !grade.IsHostName(t.name) || strings.HasPrefix(t.name, directPrefix) && strings.Contains(t.name, "/") {
		return t, fmt.Errorf("%q is not a host: write openrouter:<tag>, direct:<host name> or erc8004:<chainId>:<agentId>", t.name)
	}
	for _, option := range parts[1:] {
		key, value, _ := strings.Cut(option, "=")
		if err := t.set(strings.TrimSpace(key), strings.TrimSpace(value)); err != nil {
			return t, fmt.Errorf("%s: %w", t.name, err)
		}
	}
	if err := t.settle(); err != nil {
		return t, fmt.Errorf("%s: %w", t.name, err)
	}
	return t, nil
}

func (t *target) set(key, value string) error {
	switch key {
	case "url":
		t.url = value
		return CheckURL(value)
	case "contact":
		t.contact = value
		return CheckURL(value)
	case "model":
		t.model = value
	case "key":
		// The value is not repeated, in case it is the key itself.
		t.keyVariable = value
		if !variableName.MatchString(value) {
			return errors.New("key= takes the name of an environment variable, such as LAB_API_KEY, not the key")
		}
	case "price":
		in, out, _ := strings.Cut(value, "/")
		t.price = newPrice(in, out, big.NewRat(1, 1_000_000))
		if t.price == nil {
			return errors.New("price= takes US dollars for a million tokens in and out, such as 0.60/2.20")
		}
	default:
		return fmt.Errorf("%q is not an option: there are url=, key=, model=, price= and contact=, and each host is given apart", key)
	}
	return nil
}

// settle fills in the default URL. It refuses options that would grade one host under another's name, or expose the key.
func (t *target) settle() error {
	host, direct := strings.CutPrefix(t.name, directPrefix)
	switch {
	case t.name == everyEndpoint && t.spec != t.name:
		return errors.New("it takes no options")
	case strings.HasPrefix(t.name, openRouterPrefix):
		if t.url != "" || t.keyVariable != "" || t.price != nil {
			return errors.New("OpenRouter's endpoints take only model= and contact=")
		}
		return nil
	case t.url == "" && direct:
		t.url = "https://" + host + "/v1/chat/completions"
	case t.url == "" && t.keyVariable != "":
		return errors.New("key= needs url=, since the agent's owner could point its registration anywhere")
	case t.url == "":
		return nil
	}
	u, err := url.Parse(t.url)
	switch {
	case err != nil:
		return err
	case direct && !strings.EqualFold(host, u.Hostname()) && !strings.EqualFold(host, u.Host):
		return fmt.Errorf("its url is on %s, so the grade would be of another host", u.Host)
	case t.keyVariable != "" && u.Scheme != "https" && !dial.IsLoopback(u.Hostname()):
		return errors.New("a key is sent over https only")
	}
	return nil
}

// CheckURL accepts an absolute http or https URL.
func CheckURL(text string) error {
	if u, err := url.Parse(text); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("%q is not a full URL: it must start with https:// or http:// and a host", text)
	}
	return nil
}
