package audit

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/teppi/teppi/internal/base/durable"
)

// folder keeps an audit's progress, unless its path is empty. All that is in it can be read
// again, so a file that is damaged is passed over, and one that can't be written stops nothing.
type folder struct {
	path   string
	warn   func(string)
	warned bool
	// used means that it holds something.
	used bool
}

// load decodes the files whose names match a pattern.
func load[T any](f *folder, pattern string) (all []T) {
	if f.path == "" {
		return nil
	}
	files, _ := os.ReadDir(f.path)
	for _, file := range files {
		if matches, _ := filepath.Match(pattern, file.Name()); matches {
			var value T
			if data, err := os.ReadFile(filepath.Join(f.path, file.Name())); err == nil && json.Unmarshal(data, &value) == nil {
				all, f.used = append(all, value), true
			}
		}
	}
	return all
}

func save[T any](f *folder, name string, value T) {
	if f.path == "" {
		return
	}
	data, err := json.Marshal(value)
	if err == nil {
		err = durable.Replace(filepath.Join(f.path, name), data)
	}
	f.used = f.used || err == nil
	f.complain(err)
}

// remove takes away one file, or with no name the folder.
func (f *folder) remove(name string) {
	if f.path != "" {
		f.complain(os.RemoveAll(filepath.Join(f.path, name)))
	}
}

func (f *folder) complain(err error) {
	if err != nil && !f.warned {
		f.warned = true
		f.warn(fmt.Sprintf("the audit goes on, but can't keep its progress: %v", err))
	}
}
