//go:build !linux

package postgres

import (
	"os"
	"os/exec"
	"path/filepath"
)

const installLine = "brew install postgresql@17"

func bindToFolder(cmd *exec.Cmd, folder *os.File) error {
	path, err := filepath.Abs(folder.Name())
	cmd.Args = append(cmd.Args, "-D", path)
	return err
}

func allocate(file *os.File, size int64) { _, _ = file.Write(make([]byte, size)) }
