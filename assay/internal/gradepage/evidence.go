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
	f, err := fileOf(sealed, extension)
	if err != nil {
		return err
	}
	w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	f.download(w)
	return nil
}

// ownEvidence serves a notice's host evidence.tar.gz and evidence.json, which hold no other host but the reference.
func (s *Site) ownEvidence(w http.ResponseWriter, r *http.Request) error {
	extension, ok := strings.CutPrefix(r.PathValue("name"), "evidence.")
	if !ok {
		return pgx.ErrNoRows
	}
	n, err := s.Verifier.Notice(r.Context(), r.PathValue("token"))
	if err != nil {
		return err
	}
	sealed, err := s.Verifier.Evidence(r.Context(), n)
	if err != nil {
		return err
	}
	f, err := fileOf(sealed, extension)
	if err == nil {
		f.download(w)
	}
	return err
}

type file struct {
	kind, name string
	data       []byte
}

func fileOf(sealed *bundle.Sealed, extension string) (file, error) {
	run := sealed.Grades.Evidence
	name := bundle.PublicName(run)
	switch extension {
	case "", "tar.gz":
		return file{"application/gzip", name, sealed.Bundle}, nil
	case "tar.gz.sha256":
		return file{"text/plain", name + ".sha256", fmt.Appendf(nil, "%x  %s\n", run, name)}, nil
	case "json":
		data, err := json.MarshalIndent(sealed.Grades, "", "  ")
		return file{"application/json", "grades_" + sealed.Grades.Stamp + ".json", data}, err
	}
	return file{}, pgx.ErrNoRows
}

func (f file) download(w http.ResponseWriter) {
	w.Header().Set("Content-Type", f.kind)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": f.name}))
	_, _ = w.Write(f.data) // the reader has gone
}
