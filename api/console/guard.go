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
	"strconv"
	"strings"
	"time"

	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/internal/base/clock"
)

const (
	cookieName   = "teppi_console"
	signedInFor  = 12 * time.Hour
	maxFormBytes = 4 << 10
)

type signInView struct{ Refused bool }

var signInPage = look.NewPage[signInView](templates, nil, "templates/sign-in.html")

// guard decides who may use the console: with a token, whoever holds it, and
// without one, whoever is on this machine.
type guard struct {
	token string
	clock clock.Clock
	log   *slog.Logger
}

func newGuard(o Options) (guard, error) {
	api := o.Config.API
	if api.OperatorToken == "" && !isLoopback(api.OperatorListen) {
		const fix = "set api.operator_token, or listen on 127.0.0.1"
		return guard{}, fmt.Errorf("api.operator_listen is %q, which other machines can reach: %s", api.OperatorListen, fix)
	}
	return guard{token: api.OperatorToken, clock: o.Clock, log: o.Log}, nil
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
		if g.token == "" || g.hasBearer(r) || g.hasCookie(r) {
			next.ServeHTTP(w, r)
			return
		}
		g.refuse(w, r, signInView{})
	})
}

func (g guard) refuse(w http.ResponseWriter, r *http.Request, view signInView) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="teppi"`)
	if !strings.Contains(r.Header.Get("Accept"), "text/html") {
		http.Error(w, "Send api.operator_token as a bearer token.", http.StatusUnauthorized)
	} else if err := signInPage.Write(w, http.StatusUnauthorized, view); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func (g guard) hasBearer(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && g.isToken(token)
}

func (g guard) isToken(given string) bool {
	return hmac.Equal([]byte(g.seal(strings.TrimSpace(given))), []byte(g.seal(strings.TrimSpace(g.token))))
}

// hasCookie accepts an expiry time sealed with the token. Browsers send a cookie
// to every port of a host, so it must not hold the token itself.
func (g guard) hasCookie(r *http.Request) bool {
	for _, cookie := range r.CookiesNamed(cookieName) {
		until, seal, _ := strings.Cut(cookie.Value, ".")
		seconds, err := strconv.ParseInt(until, 10, 64)
		if err == nil && g.clock.Now().Unix() < seconds && hmac.Equal([]byte(seal), []byte(g.seal(until))) {
			return true
		}
	}
	return false
}

func (g guard) seal(text string) string {
	mac := hmac.New(sha256.New, []byte(g.token))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

func (g guard) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	if !g.isToken(r.PostFormValue("token")) {
		g.log.Warn("console sign-in refused", "from", r.RemoteAddr)
		g.refuse(w, r, signInView{Refused: true})
		return
	}
	until := strconv.FormatInt(g.clock.Now().Add(signedInFor).Unix(), 10)
	setCookie(w, r, until+"."+g.seal(until), int(signedInFor.Seconds()))
}

func (g guard) signOut(w http.ResponseWriter, r *http.Request) { setCookie(w, r, "", -1) }

func setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
	http.Redirect(w, r, "/", http.StatusSeeOther)
}
