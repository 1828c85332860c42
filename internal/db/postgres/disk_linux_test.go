package postgres_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/teppi/teppi/internal/db/postgres"
)

func TestTheServerComesBackOnAFullDisk(t *testing.T) {
	t.Parallel()
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=300m"); err != nil {
		t.Skip("this needs the right to mount a small disk: ", err)
	}
	defer func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) }()
	dir := filepath.Join(disk, "postgres")
	db := open(t, dir)
	defer db.Close()
	addRow(db)
	if postgres.DiskOf(dir).Low() {
		t.Fatalf("an empty disk counts as low: %+v", postgres.DiskOf(dir))
	}

	if err := os.WriteFile(filepath.Join(disk, "filler"), make([]byte, postgres.DiskOf(dir).Free), 0o600); err != nil {
		t.Log(err)
	}
	if !postgres.DiskOf(dir).Low() {
		t.Errorf("a full disk does not count as low: %+v", postgres.DiskOf(dir))
	}
	pid := serverPID(dir)
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	withinAMinute(t, "a new server stores a megabyte", func() bool {
		_, err := db.Exec(t.Context(), `CREATE TABLE answers AS SELECT md5(n::text) FROM generate_series(1, 32768) n`)
		return err == nil && serverPID(dir) != pid
	})
}
