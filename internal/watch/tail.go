package watch

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A tail reads a file behind the program that writes it. The program then never waits for us, and does not depend on us.
type tail struct {
	// written shares its offset with the program, so asking for that does not touch a file system that may be far away.
	written *os.File
	offset  int64
}

// newTail returns a relay that only reads, and the file for the program to write to. It
// is nil unless the file is a regular one that we can read, and that is the program's alone.
func newTail(file *os.File, tap io.Writer) (r *relay, theirs *os.File) {
	path := fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd())
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || isShared(file, path) {
		return nil, nil
	}
	offset, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, nil
	}
	ours, err := os.Open(path)
	if err != nil {
		return nil, nil
	}
	copied, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		_ = ours.Close()
		return nil, nil
	}
	r = newRelay(ours, nil, tap)
	r.tail = &tail{file, offset}
	return r, os.NewFile(uintptr(copied), file.Name())
}

// isShared says whether another job may write to a file too, as to the log of a batch
// script, so that its steps would be taken for the program's. The path is our link to it.
func isShared(file *os.File, path string) bool {
	flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
	name, _ := os.Readlink(path)
	if err != nil || flags&unix.O_APPEND != 0 || name == "" {
		return true
	}
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", os.Getppid()))
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		links = append(links, process+"/fd/1", process+"/fd/2")
	}
	return slices.ContainsFunc(links, func(link string) bool {
		target, _ := os.Readlink(link)
		return target == name && filepath.Dir(link) != filepath.Dir(path)
	})
}

// follow copies what is new to the tap, until the program has ended. Of a flood it takes only the end, as the tap would.
func (t *tail) follow(r *relay) {
	defer r.from.Close()
	buffer := make([]byte, pipeBytes)
	for ended := false; !ended; {
		time.Sleep(restTime)
		ended = r.ended.Load()
		end, err := t.written.Seek(0, io.SeekCurrent)
		if err != nil {
			return
		}
		if fresh := min(end-t.offset, pipeBytes); fresh > 0 {
			n, _ := r.from.ReadAt(buffer[:fresh], end-fresh) // the file may have been emptied since
			_, _ = r.tap.Write(buffer[:n])
		}
		t.offset = end
	}
}
