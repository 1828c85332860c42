package gradepage

import (
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/internal/base/digest"
)

// evidence serves <hash>.tar.gz, its .sha256, and the grades file as <hash>.json.
func (s *Site) evidence(w http.ResponseWriter, r *http.Request) error {
	name, extension, _ := strings.Cut(r.PathValue("name"), ".")
	hash, ok := digest.Parse(strings.TrimPrefix(name, "0x"))
	if !ok {
		return pgx.ErrNoRows
	}
	run := common.HexToHash(strings.TrimPrefix(hash, "sha256:"))
	sealed, err := s.Verifier.Sealed(r.Context(), run)
	if err != nil {
		return err
	}
	data, kind, filename := sealed.Bundle, "application/gzip", bundle.PublicName(run)
	switch extension {
	case "", "tar.gz":
	case "tar.gz.sha256":
		data, kind, filename = fmt.Appendf(nil, "%x  %s\n", run, filename), "text/plain", filename+".sha256"
	case "json":
		kind, filename = "application/json", "grades_"+sealed.Grades.Stamp+".json"
		if data, err = json.MarshalIndent(sealed.Grades, "", "  "); err != nil {
			return err
		}
	default:
		return pgx.ErrNoRows
	}
	w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	download(w, kind, filename, data)
	return nil
}

func download(w http.ResponseWriter, kind, filename string, data []byte) {
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
	_, _ = w.Write(data) // the reader has gone
}
