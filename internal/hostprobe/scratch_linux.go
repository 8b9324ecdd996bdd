package hostprobe

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	blockBytes = 4 << 20
	pageWords  = 4096 / wordBytes
	blockPages = blockBytes / wordBytes / pageWords
)

// scratchFile is a file without a name, of data that can be neither compressed nor deduplicated.
type scratchFile struct {
	file   *os.File
	folder string
	direct bool   // it is open with O_DIRECT
	buffer []byte // one block, aligned as O_DIRECT needs
	blocks int    // written so far
}

func newScratchFile(folder string) (*scratchFile, error) {
	s := &scratchFile{folder: folder}
	var err error
	if s.file, err = os.OpenFile(folder, os.O_RDWR|os.O_EXCL|unix.O_TMPFILE, 0o600); errors.Is(err, errors.ErrUnsupported) {
		s.file, err = createUnlinked(folder)
	}
	if err != nil {
		return nil, s.failure("write a file", err, "name a folder that you can write to")
	}
	// Ordinary pages, as other programs read into. Some virtual disks fill huge pages several times faster.
	if s.buffer, err = mapMemory(blockBytes); err != nil {
		return nil, errors.Join(err, s.file.Close())
	}
	_, err = unix.FcntlInt(s.file.Fd(), unix.F_SETFL, unix.O_DIRECT)
	s.direct = err == nil
	return s, nil
}

// createUnlinked serves file systems without O_TMPFILE, such as NFS.
func createUnlinked(folder string) (*os.File, error) {
	file, err := os.CreateTemp(folder, ".gpubench-tui-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (s *scratchFile) close() {
	_ = s.file.Close()
	_ = unix.Munmap(s.buffer)
}

// pageSource returns the generator of a page's words.
func pageSource(block, page int) *rand.PCG { return rand.NewPCG(uint64(block), uint64(page)) }

// fill writes at least one block, and stops at mostBlocks or the deadline.
func (s *scratchFile) fill(ctx context.Context, mostBlocks int, deadline time.Time) error {
	data := words[uint64](s.buffer)
	for ; s.blocks == 0 || s.blocks < mostBlocks && time.Now().Before(deadline); s.blocks++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		for page := range blockPages {
			source := pageSource(s.blocks, page)
			for i := range pageWords {
				data[page*pageWords+i] = source.Uint64()
			}
		}
		_, err := s.file.WriteAt(s.buffer, int64(s.blocks)*blockBytes)
		if err == nil && !s.direct { // only pages that are on the disk can be dropped from the cache
			err = s.file.Sync()
		}
		if err != nil {
			return s.failure("write a file", err, "check the disk and your quota, or name another folder")
		}
	}
	return nil
}

// read reads a block and checks it. Before block 0 it asks the kernel to drop the file from the cache.
func (s *scratchFile) read(block int) error {
	if block == 0 {
		_ = unix.Fadvise(int(s.file.Fd()), 0, 0, unix.FADV_DONTNEED) // readRate finds out if this had no effect
	}
	if _, err := s.file.ReadAt(s.buffer, int64(block)*blockBytes); err != nil {
		return s.failure("read back a file", err, "check the disk, or name another folder")
	}
	data := words[uint64](s.buffer)
	for page := range blockPages {
		if data[page*pageWords] != pageSource(block, page).Uint64() {
			return fmt.Errorf("%w: a file under %q does not hold what was written to it; keep no data on that disk", ErrWrongResult, s.folder)
		}
	}
	return nil
}

// failure names the folder in place of the file, which has no name.
func (s *scratchFile) failure(action string, err error, remedy string) error {
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = inPath.Err
	}
	return fmt.Errorf("cannot %s under %q: %w; %s", action, s.folder, err, remedy)
}
