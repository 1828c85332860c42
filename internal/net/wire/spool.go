package wire

import (
	"errors"
	"fmt"
	"os"
)

// smallBytes is the most of an answer that stays in memory while more of it may come.
const smallBytes = 16 << 10

var errSpool = errors.New("could not read an answer back from its temporary file")

// spool collects bytes, and moves them to a file once there are many. So a seller that stalls holds disk, and no memory.
//
// If no file can be written, the rest stays in memory: it may be a paid answer, which must not be lost.
type spool struct {
	// dirs are the places to try for the file. With none, everything stays in memory.
	dirs   []string
	file   *os.File
	onDisk int
	rest   []byte
	broken bool
}

func (s *spool) size() int { return s.onDisk + len(s.rest) }

func (s *spool) add(data []byte) {
	if len(s.rest)+len(data) > smallBytes && s.open() {
		s.rest = s.rest[:copy(s.rest, s.write(s.rest))]
		data = s.write(data)
	}
	s.rest = append(s.rest, data...)
}

// write returns what it could not write.
func (s *spool) write(data []byte) []byte {
	if s.broken {
		return data
	}
	n, err := s.file.Write(data)
	s.onDisk += n
	s.broken = err != nil
	return data[n:]
}

func (s *spool) open() bool {
	for ; s.file == nil && len(s.dirs) > 0; s.dirs = s.dirs[1:] {
		if file, err := os.CreateTemp(s.dirs[0], "teppi-answer-"); err == nil {
			// With no name, it is gone when it is closed, even by a crash.
			_ = os.Remove(file.Name())
			s.file = file
		}
	}
	return s.file != nil && !s.broken
}

func (s *spool) bytes() ([]byte, error) {
	if s.file == nil {
		return s.rest, nil
	}
	all := make([]byte, s.size())
	if _, err := s.file.ReadAt(all[:s.onDisk], 0); err != nil {
		return nil, fmt.Errorf("%w: %w", errSpool, err)
	}
	copy(all[s.onDisk:], s.rest)
	return all, nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}
