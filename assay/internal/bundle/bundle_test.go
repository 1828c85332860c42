package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/assay/internal/grade/gradetest"
	"github.com/teppi/teppi/assay/internal/suite"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func members(packed []byte) (headers []tar.Header, data map[string][]byte) {
	data = map[string][]byte{}
	archive := tar.NewReader(must(gzip.NewReader(bytes.NewReader(packed))))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		headers, data[header.Name] = append(headers, *header), must(io.ReadAll(archive))
	}
	return headers, data
}

func TestPublishedGradesRecount(t *testing.T) {
	dir := gradetest.Vectors(t)
	files := slices.Concat(must(filepath.Glob(dir+"/grades_*.json")), must(filepath.Glob(dir+"/*/grades_*.json")))
	opened := 0
	for _, file := range files {
		g := must(ParseGrades(must(os.ReadFile(file))))
		r := g.Check()
		if packed, err := g.Beside(filepath.Dir(file)); !errors.Is(err, ErrAbsent) {
			r = (&Sealed{g, packed}).Recount(nil)
			opened++
			for _, entry := range g.Grades {
				r.Findings = append(r.Findings, RecountPosted(entry.Grade, packed).Findings...)
			}
		}
		if len(r.Findings) > 0 || len(g.Grades) == 0 {
			t.Errorf("%s: %v", file, r.Findings)
		}
	}
	if len(files) < 2 || opened == 0 {
		t.Errorf("%d grades files and %d bundles were found", len(files), opened)
	}
}

func TestWeWriteWhatAssayPublished(t *testing.T) {
	dir := filepath.Join(gradetest.Vectors(t), "evidence-fixture")
	want := must(ParseGrades(must(os.ReadFile(dir + "/grades_20261005T101500Z.json"))))
	packed := must(want.Beside(dir))
	wantHeaders, data := members(packed)
	for name := range data {
		if !bytes.Equal(data[name], must(os.ReadFile(filepath.Join(dir, name)))) {
			t.Errorf("%s is read wrongly", name)
		}
	}
	if headers, _ := members(must(pack(data))); !reflect.DeepEqual(headers, wantHeaders) {
		t.Errorf("headers:\n%+v\nwant\n%+v", headers, wantHeaders)
	}

	run := &Run{At: want.Grades[0].Time(), Model: want.ModelID, Suite: &suite.Suite{ID: want.ChecksID}, Lines: must(Open(packed)).Lines}
	for _, entry := range want.Grades {
		run.Hosts = append(run.Hosts, Host{Tag: entry.Tag, Name: entry.Host})
	}
	// Our bundle holds more, and so has another hash.
	got := must(run.Seal()).Grades
	got.Evidence = want.Evidence
	for i := range got.Grades {
		got.Grades[i].Evidence = want.Evidence
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%+v\nwant\n%+v", got, want)
	}
}

// sample has two hosts that say nothing, which passes only the cap and stop cases.
func sample() *Run {
	run := &Run{
		At: time.Unix(1_800_000_000, 0), Model: "m", Suite: must(suite.Generate("seed", 2)), Stance: "vouches",
		Hosts: []Host{{Tag: "lab", Name: "openrouter:lab"}, {Tag: "=cmd()", Name: "openrouter:=cmd()", Quantization: "@fp8"}},
	}
	response := `{"choices":[{"message":{"content":""}}]}`
	for _, host := range run.Hosts {
		for _, c := range run.Suite.Asked() {
			run.Lines = append(run.Lines, Line{Case: c.Name, Tag: host.Tag, HTTP: new(200), OK: c.Fault(response) == "", Response: &response})
		}
	}
	return run
}

func TestABundleIsReproducibleAndSafeToOpen(t *testing.T) {
	sealed := must(sample().Seal())
	if again := must(sample().Seal()); !bytes.Equal(sealed.Bundle, again.Bundle) {
		t.Error("one run gave two bundles")
	}
	if r := sealed.Recount(nil); len(r.Findings) > 0 || r.Rejudged != 40 || r.Tallies["lab"] != (Tally{Passed: 4, Total: 20}) {
		t.Errorf("%+v", r)
	}
	_, data := members(sealed.Bundle)
	const row = "\r\n'=cmd(),'@fp8,4,20,0.2000,0.0806,0.4161,True,0,0.0000,,m,False," + suite.OwnID + "\r\n"
	if summary := string(data["summary_20270115T080000Z.csv"]); !strings.HasSuffix(summary, row) {
		t.Errorf("%q", summary)
	}
	dir := t.TempDir()
	path := must(sealed.Save(dir))
	if _, err := sealed.Save(dir); err == nil {
		t.Error("a run was overwritten")
	}
	g := must(ParseGrades(must(os.ReadFile(path))))
	if !reflect.DeepEqual(g, sealed.Grades) || !bytes.Equal(must(g.Beside(dir)), sealed.Bundle) {
		t.Error("the saved run differs")
	}
}

func TestRecountFindsEachKindOfCheating(t *testing.T) {
	// A verifier who cheats seals what it likes, so the hash alone shows nothing.
	for says, cheat := range map[string]func(*Run){
		"its response is judged false": func(r *Run) { r.Lines[0].OK = true },
		"its response is judged true":  func(r *Run) { r.Lines[9].OK = false },
		"exactly one line":             func(r *Run) { r.Lines = r.Lines[1:] },
		"one line for each":            func(r *Run) { r.Lines = append(r.Lines, r.Lines[9]) },
		"only the first 19":            func(r *Run) { r.Hosts[1].Asked, r.Lines = 19, r.Lines[:39] },
		`"lab" cannot have been asked`: func(r *Run) { r.Hosts[0].Asked, r.Lines = 10, slices.Delete(r.Lines, 10, 20) },
		"does not keep its response":   func(r *Run) { r.Lines[0].Response = nil },
		"not part of the run":          func(r *Run) { r.Lines[0].Case = "extra" },
		"are not those of":             func(r *Run) { r.Suite.Cases[0].Expect = suite.Expect{NoCall: true} },
		"each generated case 2 times":  func(r *Run) { r.Suite.Repeats, r.Lines = 2, slices.Concat(r.Lines, r.Lines) },
	} {
		run := sample()
		cheat(run)
		sealed := must(run.Seal())
		for _, r := range []*Recounted{sealed.Recount(nil), RecountPosted(sealed.Grades.Grades[0].Grade, sealed.Bundle)} {
			if !strings.Contains(strings.Join(r.Findings, "\n"), says) {
				t.Errorf("got %q, want %q", r.Findings, says)
			}
		}
	}
	repack := func(s *Sealed, packed []byte) { s.Bundle, s.Grades.Evidence = packed, sha256.Sum256(packed) }
	for says, cheat := range map[string]func(*Sealed){
		"SHA-256":             func(s *Sealed) { s.Bundle[20]++ },
		"not a .tar.gz":       func(s *Sealed) { repack(s, []byte("text")) },
		"shows 4 of 20":       func(s *Sealed) { s.Grades.Grades[0].Passed++ },
		"interval should be":  func(s *Sealed) { s.Grades.Grades[0].CiLowBps++ },
		"t is not":            func(s *Sealed) { s.Grades.Grades[0].T++ },
		"hostKey is not":      func(s *Sealed) { s.Grades.Grades[0].HostKey[0]++ },
		"the bundle names it": func(s *Sealed) { s.Grades.Grades[0].Host = "direct:rival.example" },
		"model is not":        func(s *Sealed) { s.Grades.ModelID = "another" },
		"another model":       func(s *Sealed) { s.Grades.Grades[0].Model[0]++ },
		"refModel is not":     func(s *Sealed) { s.Grades.Reference = "=cmd()" },
		"another suite":       func(s *Sealed) { s.Grades.ChecksID = "another" },
		"has no grade":        func(s *Sealed) { s.Grades.Grades = s.Grades.Grades[:1] },
		"graded twice":        func(s *Sealed) { s.Grades.Grades = append(s.Grades.Grades, s.Grades.Grades[0]) },
		"does not keep the cases": func(s *Sealed) {
			_, data := members(s.Bundle)
			delete(data, "provenance_20270115T080000Z.json")
			repack(s, must(pack(data)))
		},
	} {
		sealed := must(sample().Seal())
		if cheat(sealed); !strings.Contains(strings.Join(sealed.Recount(nil).Findings, "\n"), says) {
			t.Errorf("got %q, want %q", sealed.Recount(nil).Findings, says)
		}
	}
}
