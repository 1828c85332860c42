package postgres

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

const installLine = "sudo apt-get install -y postgresql"

// bindToFolder hands the folder over as an open descriptor, so the server's
// user needs no right to the folders above it, such as root's home. It also
// makes the server quit if its keeper dies. Quitting takes a while, so the descriptor
// carries a lock, which lasts until the last of the server's processes is gone.
func bindToFolder(cmd *exec.Cmd, folder *os.File) error {
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return errStillStopping
	} else if err != nil {
		return fmt.Errorf("locking %s: %w", folder.Name(), err)
	}
	cmd.ExtraFiles = []*os.File{folder}
	cmd.Args = append(cmd.Args, "-D", "/proc/self/fd/3")
	cmd.SysProcAttr.Pdeathsig = syscall.SIGQUIT
	return nil
}

// allocate takes room on the disk without writing to it, where the file system can.
func allocate(file *os.File, size int64) { _ = syscall.Fallocate(int(file.Fd()), 0, 0, size) }
