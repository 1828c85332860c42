package console

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	cookieName  = "teppi_console"
	signedInFor = 12 * time.Hour
)

// session is one sign-in. Its cookie holds its expiry and its id, sealed with the token.
// Browsers send a cookie to every port of a host, so it must not hold the token itself.
type session struct {
	id      string
	expires time.Time
}

func (g guard) newCookieValue() string {
	claim := strconv.FormatInt(g.clock.Now().Add(signedInFor).Unix(), 10) + "-" + rand.Text()
	return claim + "." + g.seal(claim)
}

// sessions returns those of the request's cookies that we sealed and that have not expired.
func (g guard) sessions(r *http.Request) (all []session) {
	for _, cookie := range r.CookiesNamed(cookieName) {
		claim, seal, _ := strings.Cut(cookie.Value, ".")
		until, id, _ := strings.Cut(claim, "-")
		seconds, err := strconv.ParseInt(until, 10, 64)
		if err == nil && g.clock.Now().Unix() < seconds && hmac.Equal([]byte(seal), []byte(g.seal(claim))) {
			all = append(all, session{id: id, expires: time.Unix(seconds, 0)})
		}
	}
	return all
}

// signedIn reports whether the request has a session that has not been signed out, in any process.
func (g guard) signedIn(r *http.Request) (bool, error) {
	ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
	defer cancel()
	for _, s := range g.sessions(r) {
		live, err := postgres.Value[bool](ctx, g.db, `SELECT NOT EXISTS (SELECT FROM sign_outs WHERE id = $1)`, s.id)
		if live || err != nil {
			return live, err
		}
	}
	return false, nil
}

// endSessions makes the request's cookies worthless.
func (g guard) endSessions(r *http.Request) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), readTimeout)
	defer cancel()
	for _, s := range g.sessions(r) {
		// Old rows are kept a while longer, since the clocks of two consoles may differ.
		if _, err := g.db.Exec(ctx, `
			WITH expired AS (DELETE FROM sign_outs WHERE expires_at < $3)
			INSERT INTO sign_outs (id, expires_at) VALUES ($1, $2) ON CONFLICT (id) DO NOTHING`,
			s.id, s.expires, g.clock.Now().Add(-signedInFor)); err != nil {
			return err
		}
	}
	return nil
}

func setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
}
