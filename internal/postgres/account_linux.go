package postgres

import (
	"os"
	"os/exec"
	"syscall"
)

const installLine = "sudo apt-get install -y postgresql"

// bindToFolder hands the folder over as an open descriptor, so the server's
// user needs no right to the folders above it, such as root's home. It also
// makes the server quit when we die.
func bindToFolder(cmd *exec.Cmd, folder *os.File) error {
	cmd.ExtraFiles = []*os.File{folder}
	cmd.Args = append(cmd.Args, "-D", "/proc/self/fd/3")
	cmd.SysProcAttr.Pdeathsig = syscall.SIGQUIT
	return nil
}
