package postgres

import (
	"os"
	"path/filepath"
	"syscall"
)

// The reserve is a file that only takes up room. It is deleted when the disk fills,
// so that the server can start and store the answers that were already paid for.
const (
	reserveFile = "reserve"
	reserveSize = 128 << 20
	fullBelow   = 32 << 20
	// LowDisk is the free space under which nothing new should be paid for.
	LowDisk = 512 << 20
)

// FreeSpace returns the bytes that an ordinary user may still write to the disk that holds path.
func FreeSpace(path string) (int64, error) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(path, &disk)
	return int64(disk.Bavail) * int64(disk.Bsize), err //nolint:gosec,unconvert // The field types differ between systems.
}

func freeReserveIfFull(dir string) {
	if free, err := FreeSpace(dir); err == nil && free < fullBelow {
		_ = os.Remove(filepath.Join(dir, reserveFile)) // it may be gone already
	}
}

// keepReserve frees the reserve on a full disk, and sets it aside again when there is room.
func keepReserve(dir string) {
	freeReserveIfFull(dir)
	if free, err := FreeSpace(dir); err != nil || free < LowDisk+2*reserveSize {
		return
	}
	if file, err := os.OpenFile(filepath.Join(dir, reserveFile), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		defer file.Close()
		allocate(file, reserveSize)
	}
}
