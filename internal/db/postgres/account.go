package postgres

import (
	"errors"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// account is whom the server runs as. With no credential it is ourselves.
type account struct {
	credential *syscall.Credential
}

// serverAccount finds an unprivileged user when we are root, as whom Postgres
// refuses to run.
func serverAccount() (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		if u, err := user.Lookup(name); err == nil {
			uid, uidErr := strconv.Atoi(u.Uid)
			gid, gidErr := strconv.Atoi(u.Gid)
			return account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, errors.Join(uidErr, gidErr)
		}
	}
	return account{}, errors.New("no user named postgres or nobody to run Postgres as: run Teppi as an ordinary user, or set DATABASE_URL")
}

func (a account) own(path string) error {
	if a.credential == nil {
		return nil
	}
	return os.Chown(path, int(a.credential.Uid), int(a.credential.Gid))
}

// prepare makes cmd run as the account, on the cluster in data. Call release
// once it has started.
func (a account) prepare(cmd *exec.Cmd, data string) (release func(), err error) {
	if err := a.own(data); err != nil {
		return nil, err
	}
	folder, err := os.Open(data)
	if err != nil {
		return nil, err
	}
	// Its own process group keeps Ctrl-C from stopping the database while
	// paid requests are still being stored.
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: a.credential, Setpgid: true}
	cmd.Dir = "/"
	cmd.Env = []string{"LC_ALL=C", "PATH=/usr/bin:/bin"}
	if err := bindToFolder(cmd, folder); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return func() { folder.Close() }, nil
}
