package bundle

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Without returns the run as a bundle and grades of their own, with no trace of
// the tags that leave reports. The others' counts do not change, but they cite
// the new bundle. The same arguments give the same bytes.
func (s *Sealed) Without(leave func(tag string) bool) (*Sealed, error) {
	c, err := Open(s.Bundle)
	if err != nil {
		return nil, err
	}
	g := *s.Grades
	g.Grades = slices.DeleteFunc(slices.Clone(g.Grades), func(e Entry) bool { return leave(e.Tag) })
	g.Skipped = slices.DeleteFunc(slices.Clone(g.Skipped), leave)
	left := map[string]bool{}
	lines := slices.DeleteFunc(c.Lines, func(l Line) bool {
		left[cell(l.Tag)] = leave(l.Tag)
		return leave(l.Tag)
	})
	members := map[string][]byte{}
	if members[rawMember(c.Stamp)], err = jsonLines(lines); err != nil {
		return nil, err
	}
	if c.summary != nil {
		rows, err := csv.NewReader(bytes.NewReader(c.summary)).ReadAll()
		if err != nil {
			return nil, fmt.Errorf("the bundle's summary: %w", err)
		}
		kept := slices.DeleteFunc(rows, func(row []string) bool { return left[cell(row[0])] })
		if members[summaryMember(c.Stamp)], err = csvLines(kept); err != nil {
			return nil, err
		}
	}
	if p := c.Provenance; p != nil {
		maps.DeleteFunc(p.HostKeyPreimages, func(tag, _ string) bool { return leave(tag) })
		maps.DeleteFunc(p.Asked, func(tag string, _ int) bool { return leave(tag) })
		if members[provenanceMember(c.Stamp)], err = json.MarshalIndent(p, "", "  "); err != nil {
			return nil, err
		}
	}
	return g.cite(members)
}
