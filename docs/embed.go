// Package docs is the manual. The method page is also served by each instance.
package docs

import "embed"

// Method holds every version of the method page. The current one is method.md.
// When its rules change, the old text stays as method-VERSION.md.
//
//go:embed method*.md
var Method embed.FS
