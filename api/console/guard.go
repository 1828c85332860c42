package console

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/db/postgres"
)

const maxFormBytes = 4 << 10

// click is a button whose request can arrive after the sign-in has ended.
type click struct{ NotDone, Redo string }

var clicks = map[string]click{
	"/pause":  {NotDone: "payments were not paused", Redo: "pause payments"},
	"/resume": {NotDone: "payments were not resumed", Redo: "resume payments"},
}

// consolePage matches the pages that a sign-in may lead back to.
var consolePage = regexp.MustCompile(`^/(probes|endpoints|queues)(/[\w/-]*)?(\?.*)?$`)

type signInView struct {
	Refused bool
	// Then is the page or the button that the operator was after.
	Then string
}

// Click is nil unless a button's request was turned away.
func (v signInView) Click() *click {
	if c, found := clicks[v.Then]; found {
		return &c
	}
	return nil
}

var signInPage = look.NewPage[signInView](files, nil, "templates/sign-in.html")

// guard decides who may use the console: with a token, whoever holds it, and
// without one, whoever is on this machine.
type guard struct {
	token string
	db    postgres.Querier
	clock clock.Clock
	log   *slog.Logger
}

func newGuard(o Options) (guard, error) {
	api := o.Config.API
	if api.OperatorToken == "" && !isLoopback(api.OperatorListen) {
		const fix = "set api.operator_token, or listen on 127.0.0.1"
		return guard{}, fmt.Errorf("api.operator_listen is %q, which other machines can reach: %s", api.OperatorListen, fix)
	}
	return guard{token: api.OperatorToken, db: o.DB, clock: o.Clock, log: o.Log}, nil
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// requireOwnSite keeps other sites from acting through the operator's browser.
func (g guard) requireOwnSite(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A site can point its own name at 127.0.0.1, and is then the same origin
		// as the console. It never has the token, so a token makes any name safe.
		forwarded := r.Header.Get("Forwarded") != "" || r.Header.Get("X-Forwarded-For") != ""
		if g.token == "" && (!isLoopback(r.Host) || forwarded) {
			const says = "Open the console at localhost or 127.0.0.1. Under another name, or behind a proxy, it needs api.operator_token."
			http.Error(w, says, http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (g guard) requireToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		allowed := g.token == "" || g.hasBearer(r)
		var err error
		if !allowed {
			allowed, err = g.signedIn(r)
		}
		switch {
		case err != nil:
			g.cannotTell(w, r, err)
		case allowed:
			next.ServeHTTP(w, r)
		case r.Method == http.MethodPost || consolePage.MatchString(r.URL.RequestURI()):
			g.refuse(w, r, signInView{Then: r.URL.RequestURI()})
		default:
			g.refuse(w, r, signInView{})
		}
	})
}

// cannotTell leaves the cause out of the page, since the cookie may be one that was signed out.
func (g guard) cannotTell(w http.ResponseWriter, r *http.Request, err error) {
	g.log.Warn("the console could not use the database", "error", err)
	write(w, troublePage, http.StatusServiceUnavailable, databaseDown(r, header{HasToken: true}))
}

func (g guard) refuse(w http.ResponseWriter, r *http.Request, view signInView) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="teppi"`)
	if !strings.Contains(r.Header.Get("Accept"), "text/html") {
		http.Error(w, "Send api.operator_token as a bearer token.", http.StatusUnauthorized)
		return
	}
	write(w, signInPage, http.StatusUnauthorized, view)
}

func (g guard) hasBearer(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && g.isToken(token)
}

func (g guard) isToken(given string) bool {
	return hmac.Equal([]byte(g.seal(strings.TrimSpace(given))), []byte(g.seal(strings.TrimSpace(g.token))))
}

func (g guard) seal(text string) string {
	mac := hmac.New(sha256.New, []byte(g.token))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

func (g guard) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	view := signInView{Then: r.PostFormValue("then")}
	if !g.isToken(r.PostFormValue("token")) {
		g.log.Warn("console sign-in refused", "from", r.RemoteAddr)
		view.Refused = true
		g.refuse(w, r, view)
		return
	}
	setCookie(w, r, g.newCookieValue(), int(signedInFor.Seconds()))
	switch {
	case view.Click() != nil:
		// This status has the browser send the POST on.
		http.Redirect(w, r, view.Then, http.StatusTemporaryRedirect)
	case consolePage.MatchString(view.Then):
		http.Redirect(w, r, view.Then, http.StatusSeeOther)
	default:
		http.Redirect(w, r, "/", http.StatusSeeOther)
	}
}

func (g guard) signOut(w http.ResponseWriter, r *http.Request) {
	if err := g.endSessions(r); err != nil {
		g.cannotTell(w, r, err)
		return
	}
	setCookie(w, r, "", -1)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}
