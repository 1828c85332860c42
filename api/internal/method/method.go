// Package method renders the versions of the method page that cards cite, and the manual's other pages.
package method

import (
	"bytes"
	"cmp"
	"html/template"
	"regexp"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"

	"github.com/teppi/teppi/docs"
	"github.com/teppi/teppi/scorecard"
)

// Rendered is one version of the page.
type Rendered struct {
	Version, Title string
	// HTML is a fragment that starts with its h1, and has no style or script.
	HTML     template.HTML
	Markdown []byte
}

// Page returns a version of the page; "" is the one that new cards cite.
func Page(version string) (page Rendered, ok bool) {
	page, ok = pages()[cmp.Or(version, scorecard.MethodVersion)]
	return page, ok
}

var markdown = goldmark.New(goldmark.WithParserOptions(parser.WithAutoHeadingID()),
	goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))))

var heading = regexp.MustCompile(`^# (.+)\n\nVersion (\S+)\n`)

// The files are compiled in and the test renders them, so nothing here can fail.
var pages = sync.OnceValue(func() map[string]Rendered {
	all := map[string]Rendered{}
	files, _ := docs.Method.ReadDir(".")
	for _, file := range files {
		source, _ := docs.Method.ReadFile(file.Name())
		head := heading.FindStringSubmatch(string(source))
		var html bytes.Buffer
		if head != nil && markdown.Convert(source, &html) == nil {
			all[head[2]] = Rendered{head[2], head[1], template.HTML(html.String()), source}
		}
	}
	return all
})
