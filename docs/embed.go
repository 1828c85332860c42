// Package docs is the manual. Each instance also serves its pages.
package docs

import "embed"

// Method holds every version of the method page. The current one is method.md.
// When its rules change, the old text stays as method-VERSION.md.
//
//go:embed method*.md
var Method embed.FS

// Manual holds every page.
//
//go:embed *.md
var Manual embed.FS
