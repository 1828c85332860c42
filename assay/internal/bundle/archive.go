package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// MaxSize is the most that a bundle may hold, packed or unpacked.
const MaxSize = 512 << 20

// pack makes the same bytes from the same members, whenever it is run.
func pack(members map[string][]byte) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		header := &tar.Header{Format: tar.FormatUSTAR, Name: name, Mode: 0o644, Size: int64(len(members[name])), ModTime: time.Unix(0, 0)}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(members[name]); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(archive.Close(), compressor.Close()); err != nil {
		return nil, err
	}
	return packed.Bytes(), nil
}

// Contents is an opened bundle.
type Contents struct {
	Stamp string
	Lines []Line
	// Provenance is nil in Assay's earliest bundles.
	Provenance *Provenance

	summary []byte
}

func rawMember(stamp string) string        { return "raw_" + stamp + ".jsonl" }
func provenanceMember(stamp string) string { return "provenance_" + stamp + ".json" }
func summaryMember(stamp string) string    { return "summary_" + stamp + ".csv" }

var rawName = regexp.MustCompile(`^raw_(\d{8}T\d{6}Z)\.jsonl$`)

// Open reads a bundle in memory. Nothing in it is written to disk.
func Open(packed []byte) (*Contents, error) {
	decompressor, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("the bundle is not a .tar.gz: %w", err)
	}
	c := new(Contents)
	archive := tar.NewReader(io.LimitReader(decompressor, MaxSize))
	room := int64(MaxSize)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("the bundle is not a .tar.gz: %w", err)
		}
		room -= header.Size
		if room < 0 {
			return nil, fmt.Errorf("the bundle unpacks to more than %d MiB", MaxSize>>20)
		}
		if err := c.read(header.Name, archive); err != nil {
			return nil, fmt.Errorf("%q in the bundle: %w", header.Name, err)
		}
	}
	if c.Stamp == "" {
		return nil, errors.New("the bundle has no raw_<stamp>.jsonl")
	}
	return c, nil
}

func (c *Contents) read(name string, member io.Reader) (err error) {
	decoder := json.NewDecoder(member)
	raw := rawName.FindStringSubmatch(name)
	provenance := strings.HasPrefix(name, "provenance")
	switch {
	case raw != nil && c.Stamp != "", provenance && c.Provenance != nil:
		return errors.New("it is the second of its kind")
	case provenance:
		return decoder.Decode(&c.Provenance)
	case strings.HasPrefix(name, "summary"):
		c.summary, err = io.ReadAll(member)
		return err
	case raw == nil:
		return nil
	}
	c.Stamp = raw[1]
	for {
		var l Line
		if err := decoder.Decode(&l); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("line %d: %w", len(c.Lines)+1, err)
		}
		c.Lines = append(c.Lines, l)
	}
}

// jsonLines writes lines as the raw log has them.
func jsonLines(lines []Line) ([]byte, error) {
	var log bytes.Buffer
	encoder := json.NewEncoder(&log)
	encoder.SetEscapeHTML(false)
	for _, l := range lines {
		if err := encoder.Encode(l); err != nil {
			return nil, err
		}
	}
	return log.Bytes(), nil
}

// csvLines writes rows as the summary has them.
func csvLines(rows [][]string) ([]byte, error) {
	var text bytes.Buffer
	writer := csv.NewWriter(&text)
	writer.UseCRLF = true
	err := writer.WriteAll(rows)
	return text.Bytes(), err
}
