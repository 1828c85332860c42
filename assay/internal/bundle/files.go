package bundle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/net/fetch"
)

// ErrAbsent means that the bundle which a grade cites could not be had.
var ErrAbsent = errors.New("the evidence bundle is missing")

// PublicName is the name under which a bundle is published.
func PublicName(evidence common.Hash) string { return fmt.Sprintf("%x.tar.gz", evidence) }

// Save writes the bundle, its checksum and then the grades file, whose path it
// returns. It overwrites nothing.
func (s *Sealed) Save(dir string) (string, error) {
	grades, err := json.MarshalIndent(s.Grades, "", "  ")
	if err != nil {
		return "", err
	}
	bundle := filepath.Join(dir, s.Grades.EvidenceFile)
	path := filepath.Join(dir, "grades_"+s.Grades.Stamp+".json")
	if err := create(bundle, s.Bundle); err != nil {
		return "", err
	}
	if err := create(bundle+".sha256", fmt.Appendf(nil, "%x  %s\n", s.Grades.Evidence, s.Grades.EvidenceFile)); err != nil {
		return "", err
	}
	return path, create(path, append(grades, '\n'))
}

func create(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

// ParseGrades reads a grades file's bytes.
func ParseGrades(data []byte) (*Grades, error) {
	g := new(Grades)
	if err := json.Unmarshal(text.TrimBOM(data), g); err != nil {
		return nil, fmt.Errorf("not a grades file: %w", err)
	}
	if _, err := time.Parse(stampLayout, g.Stamp); err != nil || g.ModelID == "" || g.Evidence == (common.Hash{}) {
		return nil, errors.New("not a grades file: it needs a stamp like 20261005T101500Z, a modelId and an evidence hash")
	}
	return g, nil
}

// Beside reads the bundle that lies in dir under either of its usual names.
func (g *Grades) Beside(dir string) ([]byte, error) {
	// The file's author picks the name, but not the folder.
	names := []string{filepath.Base(cmp.Or(g.EvidenceFile, evidenceName(g.Stamp))), PublicName(g.Evidence)}
	for _, name := range names {
		file, err := os.Open(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		defer file.Close()
		return readAll(file)
	}
	return nil, fmt.Errorf("%w: neither %q nor %s is in %s", ErrAbsent, names[0], names[1], dir)
}

// Download fetches a bundle from the folder at base, where it is published by its hash.
func Download(ctx context.Context, client *http.Client, base string, evidence common.Hash) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(base, "/")+"/"+PublicName(evidence), nil)
	if err != nil {
		return nil, err
	}
	// Some servers label a .tar.gz as gzip-encoded, and the hash is of the packed bytes.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrAbsent, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%w: %s answered %d", ErrAbsent, request.URL.Redacted(), response.StatusCode)
	}
	return readAll(response.Body)
}

func readAll(r io.Reader) ([]byte, error) {
	data, err := fetch.Read(r, MaxSize)
	if errors.Is(err, fetch.ErrTooLarge) {
		return nil, fmt.Errorf("the bundle is larger than %d MiB", MaxSize>>20)
	}
	return data, err
}
