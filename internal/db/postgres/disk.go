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
	// fullBelow is two segments of the write-ahead log.
	fullBelow = 32 << 20
)

// Disk is the size of a file system and the room that is left on it, in bytes. Both are 0 if they cannot be read.
type Disk struct{ Size, Free int64 }

// DiskOf measures the disk that holds path.
func DiskOf(path string) Disk {
	var fs syscall.Statfs_t
	_ = syscall.Statfs(path, &fs)
	block := int64(fs.Bsize)                                        //nolint:unconvert // The type differs between systems.
	return Disk{int64(fs.Blocks) * block, int64(fs.Bavail) * block} //nolint:gosec // No disk is that large.
}

// LowBelow is the free space under which nothing new should be paid for.
func (d Disk) LowBelow() int64 { return min(512<<20, d.Size/5) }

// Low reports whether the disk is about to fill.
func (d Disk) Low() bool { return d.Free < d.LowBelow() }

// keepReserve frees the reserve on a full disk, and sets it aside when there is room.
func keepReserve(dir string) {
	disk, path := DiskOf(dir), filepath.Join(dir, reserveFile)
	size := min(128<<20, disk.Size/5)
	if disk.Free < fullBelow {
		_ = os.Remove(path) // it may be gone already
	}
	if disk.Free < fullBelow+disk.LowBelow()+size {
		return
	}
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		defer file.Close()
		allocate(file, size)
	}
}
