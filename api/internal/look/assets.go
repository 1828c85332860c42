package look

import (
	_ "embed"
	"net/http"

	"github.com/teppi/teppi/internal/base/digest"
)

var (
	//go:embed assets/teppi.css
	styles []byte
	//go:embed assets/icon.svg
	icon []byte

	// version is in the address of each asset, so that browsers may keep them for good.
	version = digest.Of(append(styles, icon...))[len("sha256:"):][:12]
)

// Assets returns the handlers of the files that the frame loads, by path.
func Assets() map[string]http.Handler {
	return map[string]http.Handler{
		"/assets/teppi.css": asset("text/css; charset=utf-8", styles),
		"/assets/icon.svg":  asset("image/svg+xml", icon),
	}
}

func asset(mediaType string, content []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		Confine(w, mediaType)
		if r.URL.Query().Get("v") == version {
			w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		_, _ = w.Write(content)
	}
}
