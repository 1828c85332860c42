package watch

import (
	"encoding/xml"
	"fmt"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/base/text"
)

const atomType = "application/atom+xml"

// feed is an Atom document, as RFC 4287 defines it. Its texts are plain, so a reader shows no seller's markup.
type feed struct {
	XMLName xml.Name    `xml:"http://www.w3.org/2005/Atom feed"`
	ID      string      `xml:"id"`
	Title   string      `xml:"title"`
	Updated time.Time   `xml:"updated"`
	Author  string      `xml:"author>name"`
	Links   []feedLink  `xml:"link"`
	Entries []feedEntry `xml:"entry"`
}

type feedLink struct {
	Rel  string `xml:"rel,attr"`
	Href string `xml:"href,attr"`
}

type feedEntry struct {
	ID       string       `xml:"id"`
	Title    string       `xml:"title"`
	Updated  time.Time    `xml:"updated"`
	Link     feedLink     `xml:"link"`
	Category feedCategory `xml:"category"`
	Summary  string       `xml:"summary"`
}

type feedCategory struct {
	Term string `xml:"term,attr"`
}

func atomFeed(origin string, in *changesInput, page changePage) ([]byte, error) {
	title := strings.Join(strings.Fields("Teppi changes "+in.CapabilityID+" "+in.Host+" "+in.Payee), " ")
	// An empty feed has a fixed time, so that its ETag holds.
	f := feed{
		ID: in.feedLink(origin, ""), Title: text.Safe(title), Updated: time.Unix(0, 0).UTC(), Author: "Teppi",
		Links: []feedLink{{Rel: "self", Href: in.feedLink(origin, in.Cursor)}},
	}
	if page.Next != nil {
		f.Links = append(f.Links, feedLink{Rel: "next", Href: in.feedLink(origin, *page.Next)})
	}
	for _, c := range page.Items {
		if c.ObservedAt.After(f.Updated) {
			f.Updated = c.ObservedAt
		}
		f.Entries = append(f.Entries, feedEntry{
			ID:       fmt.Sprintf("%s%s#%d", origin, changesPath, c.ID),
			Title:    text.Safe(fmt.Sprintf("%s %s: %s", c.Method, c.URL, strings.ReplaceAll(string(c.Change), "_", " "))),
			Updated:  c.ObservedAt,
			Link:     feedLink{Rel: "alternate", Href: origin + "/capabilities/" + c.CapabilityID},
			Category: feedCategory{Term: c.Code},
			Summary:  text.Safe(c.Says),
		})
	}
	document, err := xml.MarshalIndent(f, "", "  ")
	return append([]byte(xml.Header), document...), err
}
