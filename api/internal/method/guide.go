package method

import (
	"bytes"
	"html/template"
	"strings"
	"sync"

	"github.com/teppi/teppi/docs"
)

// Source is where Teppi's source code is.
const Source = "https://github.com/teppi/teppi"

// Guide returns the page of the manual that has this file name, such as "api.md". It has no Version.
func Guide(file string) (page Rendered, ok bool) {
	page, ok = guides()[file]
	return page, ok
}

var guides = sync.OnceValue(func() map[string]Rendered {
	all := map[string]Rendered{}
	files, _ := docs.Manual.ReadDir(".")
	for _, file := range files {
		source, _ := docs.Manual.ReadFile(file.Name())
		title, _, _ := strings.Cut(strings.TrimPrefix(string(source), "# "), "\n")
		// A link that leaves the manual's folder is to the source code.
		linked := bytes.ReplaceAll(source, []byte("](../"), []byte("]("+Source+"/blob/main/"))
		var html bytes.Buffer
		if markdown.Convert(linked, &html) == nil {
			all[file.Name()] = Rendered{Title: title, HTML: template.HTML(html.String()), Markdown: source}
		}
	}
	return all
})
