// Package durable writes private files that are whole and on disk before they
// get their name.
package durable

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// Create writes a new file. If the name is taken, the error is fs.ErrExist.
func Create(path string, data []byte) error { return write(path, data, os.Link) }

// Replace writes a file in place of any other of that name.
func Replace(path string, data []byte) error { return write(path, data, os.Rename) }

func write(path string, data []byte, place func(draft, path string) error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := place(draft.Name(), path); err != nil {
		return err
	}
	if runtime.GOOS == "windows" {
		return nil // it refuses to sync a folder that is open only for reading
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// CheckFolder reports why a file could not be written at path, if it could not.
func CheckFolder(path string) error {
	return write(path, nil, func(string, string) error { return nil })
}
