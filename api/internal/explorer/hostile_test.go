package explorer_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chromedp/chromedp"

	"github.com/teppi/teppi/internal/testkit/browser"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

const (
	markup = `"'></title></pre></option><script>x()</script><img src=x onerror=x()>&amp;`
	// unseen would clear a terminal, and reverse what follows.
	unseen = "\x1b[2J\u009b\u202e"
)

func TestASellersTextStaysText(t *testing.T) {
	s := newSite(t)
	c := s.Add(`https://shop.example/'$(id)"><script>x()</script>`, markup)
	// The catalog drops such characters from a name, and a page must not rely on that.
	pgtest.Exec(t, s.DB, `UPDATE capabilities SET name = $1`, markup+unseen+strings.Repeat("W", 100))
	hostile := markup + unseen + strings.Repeat("W", 300)
	quoted, _ := json.Marshal(hostile)
	paid := s.Probe(c, call{Paid: true, Header: "X-Note: " + markup + "\u202e", Body: `{"n":` + string(quoted) + `}`})
	binary := s.Probe(c, call{Paid: true, Body: hostile + "\xff\x00"})
	free := s.Probe(c, call{Handshake: "HTTP/1.1 402 " + markup + "\r\nPayment-Required: " +
		base64.StdEncoding.EncodeToString([]byte(`{"error":"`+strings.ReplaceAll(markup, `"`, "")+"\u202e\"}")) + "\r\n\r\n" + hostile})
	s.Review()
	s.file(t, paid.Paid, markup, "HTTP/1.1 200 OK\r\nX-Note: "+markup+"\r\n\r\n"+hostile)

	paths := []string{
		"/", "/?class=" + url.QueryEscape(markup), "/search?q=" + url.QueryEscape(markup+unseen), "/search?q=shop", "/sellers/shop.example",
		pathOf(c), probePath(paid.Paid), probePath(binary.Paid), probePath(free.Free), "/badge/" + c.ID + ".svg",
	}
	for _, path := range paths {
		p := s.get(t, path, 200).shows(markup)
		policy := p.header.Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "script") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
		for _, live := range []string{"<script", "<img src=x", "\x1b", "\u009b", "\u202e", "\x00"} {
			if strings.Contains(p.source, live) || !utf8.ValidString(p.source) {
				t.Errorf("%s holds %q, or is not UTF-8", path, live)
			}
		}
	}
	s.get(t, probePath(binary.Paid), 200).section("ours").shows(`\x1b[2J\u009b\u202e`, `\xff\x00`)
	s.get(t, probePath(paid.Paid), 200).section("answers").shows("X-Note: " + markup)
	s.get(t, probePath(free.Free), 200).section("ours").shows("Its terms, decoded")
	s.get(t, pathOf(c), 200).section("reproduce").shows("teppi check '" + strings.ReplaceAll(c.URL, "'", `'\''`) + "'")
	var badge struct {
		Title string `xml:"title"`
	}
	err := xml.Unmarshal([]byte(s.get(t, "/badge/"+c.ID+".svg", 200).source), &badge)
	if err != nil || !strings.HasPrefix(badge.Title, markup) {
		t.Errorf("the badge's title is %q: %v", badge.Title, err)
	}

	t.Run("in a browser, on a phone", func(t *testing.T) {
		server := httptest.NewServer(s.handler)
		t.Cleanup(server.Close)
		b := browser.Start(t)
		b.Screen(360, "dark")
		for _, path := range append(paths[:len(paths)-1], "/method") {
			b.Open(server.URL + path)
			b.Fits()
			if n := browser.Run(b, chromedp.Evaluate[int](`document.querySelectorAll("script, [onerror], a[href*='//shop']").length`)); n != 0 {
				t.Errorf("%s has %d elements that a seller made", path, n)
			}
		}
	})
}
