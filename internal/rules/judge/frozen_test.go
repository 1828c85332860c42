package judge_test

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/rules/judge"
)

// A released version must give the same entries for ever, or its cards stop verifying. If this
// fails, undo the change or make it in a new version. Never write a corpus again.
// TestFreezeTheRules in package probe writes the corpus of a new version.
func TestReleasedVersionsGiveTheSameEntries(t *testing.T) {
	paths, _ := filepath.Glob("testdata/frozen-*.json.gz")
	if len(paths) == 0 {
		t.Fatal("there is no frozen corpus")
	}
	for _, path := range paths {
		version := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), "frozen-"), ".json.gz")
		t.Run(version, func(t *testing.T) {
			rules, known := judge.Under(version)
			if !known {
				t.Fatal("this version is no longer known")
			}
			corpus := readCorpus(t, path)
			for _, c := range corpus.Cases {
				v, err := rules.Judge(c.Observation, func(hash string) ([]byte, error) { return corpus.Evidence[hash], nil })
				if err != nil || hashOf(t, v.Free) != c.Free || hashOf(t, v.Paid) != c.Paid || v.Inconclusive != c.Inconclusive {
					t.Errorf("%s is now judged otherwise (error %v):\nfree %+v\npaid %+v\n%s", c.Name, err, v.Free, v.Paid, v.Inconclusive)
				}
			}
		})
	}
}

type corpus struct {
	Evidence map[string][]byte
	Cases    []struct {
		Name                     string
		Observation              judge.Observation
		Free, Paid, Inconclusive string
	}
}

func readCorpus(t *testing.T, path string) (c corpus) {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	plain, err := gzip.NewReader(file)
	if err == nil {
		err = json.NewDecoder(plain).Decode(&c)
	}
	if err != nil || len(c.Cases) == 0 {
		t.Fatalf("%s has no cases: %v", path, err)
	}
	return c
}

func hashOf(t *testing.T, e *judge.Entry) string {
	if e == nil {
		return ""
	}
	document, err := digest.Canonical(e)
	if err != nil {
		t.Fatal(err)
	}
	return digest.Of(document)
}
