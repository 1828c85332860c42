package chain

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/internal/net/fetch"
)

var (
	errRateLimited = errors.New("the provider limits our rate")
	errNoBlock     = errors.New("the node has no block")
	errNoLogs      = errors.New("log search is refused")
)

// rateLimit says how much of a provider's pause is left, and how it asked for it.
type rateLimit struct {
	pause time.Duration
	words string
}

func (r rateLimit) Unwrap() error { return errRateLimited }
func (r rateLimit) Error() string {
	return fmt.Sprintf("%v, so the next call waits %s: %s", errRateLimited, r.pause.Round(time.Second), r.words)
}

// httpRefusal is an answer other than 2xx.
type httpRefusal struct {
	status     int
	retryAfter time.Duration
	words      string
}

func (r httpRefusal) Error() string {
	status := strings.TrimSpace(fmt.Sprint("HTTP ", r.status, " ", http.StatusText(r.status)))
	return strings.TrimSuffix(status+": "+r.words, ": ")
}

const longestRefusal = 8 << 10

var pageTitle = regexp.MustCompile(`(?is)<title>(.*?)</title>`)

// wordsOf finds the message in a refusal: a JSON-RPC error's, a web page's title, or else all of the text.
func wordsOf(body io.Reader) string {
	data, err := fetch.Read(body, longestRefusal)
	if err != nil {
		// The last word may be half of a key, which redaction would not recognise.
		data = data[:bytes.LastIndexAny(data, " \n")+1]
	}
	if !bytes.HasPrefix(data, []byte("[")) && json.Valid(data) {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	var replies []struct{ Error struct{ Message string } }
	if json.Unmarshal(data, &replies) == nil {
		for _, reply := range replies {
			if reply.Error.Message != "" {
				return reply.Error.Message
			}
		}
	}
	if title := pageTitle.FindSubmatch(data); title != nil {
		data = title[1]
	}
	return strings.Join(strings.Fields(string(data)), " ")
}

// refusing turns such answers into errors. A redirect is one too: it would
// carry our questions to a host that nobody configured.
type refusing struct{ http.RoundTripper }

func (t refusing) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.RoundTripper.RoundTrip(req)
	if err != nil || resp.StatusCode/100 == 2 {
		return resp, err
	}
	defer resp.Body.Close()
	refusal := httpRefusal{status: resp.StatusCode, words: wordsOf(resp.Body)}
	refusal.retryAfter, _ = fetch.RetryAfter(resp.Header, time.Now())
	return nil, refusal
}

// Providers share their error codes among many refusals, so only the words tell them apart.
var (
	rateWords    = regexp.MustCompile(`(?i)rate.?limit|too many requests|request (rate|limit)|per second`)
	rangeWords   = regexp.MustCompile(`(?i)block.?range|range (is )?too|batch`)
	allowedRange = regexp.MustCompile(`(?i)up to an? (\d+) block range`)
	behindWords  = regexp.MustCompile(`(?i)(header|block)([^h].*)? not found|unknown block|beyond current head|(data|block) not available|` +
		`BlockOutOfRange|minimum context slot`)
)

// refused reports whether the provider answered, but would not do what was asked.
func refused(err error) bool {
	_, byStatus := errors.AsType[httpRefusal](err)
	_, inside := errors.AsType[rpc.Error](err)
	return byStatus || inside
}

// Says reports whether an error holds one of these lower-case phrases.
func Says(err error, phrases ...string) bool {
	return err != nil && slices.ContainsFunc(phrases, func(phrase string) bool {
		return strings.Contains(strings.ToLower(err.Error()), phrase)
	})
}

// behind reports whether the node that answered lacks a block. Another behind the same URL may have it.
func behind(err error) bool {
	return errors.Is(err, errNoBlock) || refused(err) && behindWords.MatchString(err.Error())
}

// historyWords are those of a provider that serves old blocks only on another plan, or not at all.
var historyWords = regexp.MustCompile(`(?i)archiv|prun|historical|missing trie|method`)

func asksForPause(err error) (time.Duration, bool) {
	if refusal, ok := errors.AsType[httpRefusal](err); ok {
		// Some providers limit the rate with a 403, so one that names no other cause is taken that way.
		otherCause := rangeWords.MatchString(refusal.words) || historyWords.MatchString(refusal.words)
		forbidden := refusal.status == http.StatusForbidden && !otherCause
		return refusal.retryAfter, refusal.status == http.StatusTooManyRequests || forbidden || rateWords.MatchString(refusal.words)
	}
	refusal, ok := errors.AsType[rpc.Error](err)
	return 0, ok && (refusal.ErrorCode() == http.StatusTooManyRequests || rateWords.MatchString(refusal.Error()))
}

// mayBeTooLarge is generous, because providers word that refusal in many ways.
// One that answers a batch with a single error fails to decode.
func mayBeTooLarge(err error) bool {
	if behind(err) || historyWords.MatchString(err.Error()) && !rangeWords.MatchString(err.Error()) {
		return false
	}
	refusal, byStatus := errors.AsType[httpRefusal](err)
	_, answered := errors.AsType[rpc.Error](err)
	_, notList := errors.AsType[*json.UnmarshalTypeError](err)
	return byStatus && refusal.status != http.StatusUnauthorized || answered || notList || errors.Is(err, rpc.ErrMissingBatchResponse)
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
	if target := u.RequestURI(); target != "/" {
		// Error pages tend to repeat this, and it may hold a key too short to be told by its length.
		pairs = append(pairs, target, "/[key]")
	}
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
