package look

import "html/template"

var funcs = template.FuncMap{
	"version": func() string { return version },
}
