package chain

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/rpc"
)

var errRateLimited = errors.New("the provider limits our rate")

// rateLimit says how much of a provider's pause is left.
type rateLimit struct{ pause time.Duration }

func (r rateLimit) Unwrap() error { return errRateLimited }
func (r rateLimit) Error() string {
	return fmt.Sprintf("%v, so the next call waits %s", errRateLimited, r.pause.Round(time.Second))
}

// httpRefusal is an answer other than 2xx. Its body is dropped, since error
// pages tend to repeat the URL.
type httpRefusal struct {
	status     int
	retryAfter time.Duration
}

func (r httpRefusal) Error() string {
	return strings.TrimSpace(fmt.Sprint("HTTP ", r.status, " ", http.StatusText(r.status)))
}

// refusing turns such answers into errors. A redirect is one too: it would
// carry our questions to a host that nobody configured.
type refusing struct{ http.RoundTripper }

func (t refusing) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.RoundTripper.RoundTrip(req)
	if err != nil || resp.StatusCode/100 == 2 {
		return resp, err
	}
	resp.Body.Close()
	refusal := httpRefusal{status: resp.StatusCode}
	if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 32); err == nil {
		refusal.retryAfter = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(resp.Header.Get("Retry-After")); err == nil {
		refusal.retryAfter = time.Until(at)
	}
	return nil, refusal
}

// Some providers refuse inside a 200, under codes that they also use for other limits.
var rateWords = regexp.MustCompile(`(?i)rate.?limit|too many requests|request (rate|limit)|per second`)

func asksForPause(err error) (time.Duration, bool) {
	if refusal, ok := errors.AsType[httpRefusal](err); ok {
		return refusal.retryAfter, refusal.status == http.StatusTooManyRequests
	}
	refusal, ok := errors.AsType[rpc.Error](err)
	return 0, ok && (refusal.ErrorCode() == http.StatusTooManyRequests || rateWords.MatchString(refusal.Error()))
}

// mayBeTooLarge is generous, because providers word that refusal in many ways.
// One that answers a batch with a single error fails to decode.
func mayBeTooLarge(err error) bool {
	refusal, refused := errors.AsType[httpRefusal](err)
	_, answered := errors.AsType[rpc.Error](err)
	_, notList := errors.AsType[*json.UnmarshalTypeError](err)
	return refused && refusal.status != http.StatusUnauthorized || answered || notList || errors.Is(err, rpc.ErrMissingBatchResponse)
}

// shortestKey keeps path segments such as "v2" and "base" from being taken for keys.
const shortestKey = 8

type redactor struct{ *strings.Replacer }

// secretsOf finds the parts of a URL that a provider might repeat in an error.
func secretsOf(u *url.URL) redactor {
	password, _ := u.User.Password()
	parts := slices.Concat([]string{u.User.Username(), password}, strings.Split(u.Path, "/"), strings.Split(u.EscapedPath(), "/"),
		strings.FieldsFunc(u.RawQuery, func(r rune) bool { return r == '&' || r == '=' }))
	for _, values := range u.Query() {
		parts = append(parts, values...)
	}
	slices.SortFunc(parts, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, part := range parts {
		if len(part) >= shortestKey {
			pairs = append(pairs, part, "[key]")
		}
	}
	return redactor{strings.NewReplacer(pairs...)}
}

// redacted keeps an error's identity and replaces its words, which are a
// stranger's and may be many or hold control characters.
type redacted struct {
	text string
	err  error
}

func (r redacted) Unwrap() error { return r.err }
func (r redacted) Error() string {
	return strings.Trim(fmt.Sprintf("%.300q", r.text), `"`)
}
