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

// aloneOwns reports whether path is a folder that only the account can enter.
func (a account) aloneOwns(path string) bool {
	uid := uint32(os.Geteuid()) //nolint:gosec // A user id is not negative.
	if a.credential != nil {
		uid = a.credential.Uid
	}
	info, err := os.Lstat(path)
	return err == nil && info.Mode() == os.ModeDir|0o700 && info.Sys().(*syscall.Stat_t).Uid == uid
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
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: a.credential}
	cmd.Dir = "/"
	cmd.Env = []string{"LC_ALL=C", "PATH=/usr/bin:/bin"}
	if err := bindToFolder(cmd, folder); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return func() { folder.Close() }, nil
}
