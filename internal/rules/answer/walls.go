package answer

import (
	"net/http"
	"regexp"

	"github.com/teppi/teppi/internal/rules/transcript"
)

// maxPageBytes is how much of a page is searched.
const maxPageBytes = 64 << 10

var (
	// The headers by which Cloudflare, Vercel and AWS WAF say that they have challenged a client.
	challengeHeaders = []string{"Cf-Mitigated", "X-Vercel-Mitigated", "X-Amzn-Waf-Action"}
	challengeValue   = regexp.MustCompile(`(?i)challenge|captcha`)
	challengeText    = regexp.MustCompile(`(?i)checking your browser|<title>\s*just a moment|_cf_chl_opt|ddos-guard|` +
		`verify(?:ing)? (?:that )?you are (?:a )?human|enable javascript and cookies to continue|vercel security checkpoint`)
	passwordField = regexp.MustCompile(`(?i)<input[^>]+type=["']?password|<title>[^<]*\b(?:log ?in|sign[ -]?in)\b`)
)

// IsChallenge reports whether a reply is a bot wall's challenge, and so not the seller's own answer.
func IsChallenge(r transcript.Response) bool {
	if r.Status == http.StatusOK || r.Status == http.StatusPaymentRequired {
		return false
	}
	for _, name := range challengeHeaders {
		if challengeValue.MatchString(r.Header.Get(name)) {
			return true
		}
	}
	return pageMatches(r, challengeText)
}

// IsSignInPage reports whether a reply is a web page that asks its reader to sign in.
func IsSignInPage(r transcript.Response) bool { return pageMatches(r, passwordField) }

func pageMatches(r transcript.Response, pattern *regexp.Regexp) bool {
	if r.MediaType() != "text/html" {
		return false
	}
	page, _ := r.DecodedUpTo(transcript.MaxUnpaidBodyBytes) // a page that is cut short is still searched
	return pattern.Match(page[:min(len(page), maxPageBytes)])
}
