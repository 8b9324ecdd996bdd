package platform

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// AdviseHugePages asks for them under mapped memory. A kernel that has none refuses, which does no harm.
func AdviseHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }

// Sleep is for microseconds, which time.Sleep would round up to a millisecond. A signal cuts it short.
func Sleep(d time.Duration) { _ = unix.Nanosleep(new(unix.NsecToTimespec(int64(d))), nil) }

// Affinity lists the cores that this process may run on. It is nil on a machine with more than a mask holds.
func Affinity() (cores []int) {
	var mask unix.CPUSet
	if unix.SchedGetaffinity(unix.Getpid(), &mask) != nil {
		return nil
	}
	for core, count := 0, mask.Count(); len(cores) < count; core++ {
		if mask.IsSet(core) {
			cores = append(cores, core)
		}
	}
	return cores
}

// DropOutput discards what a terminal has been sent and has not yet shown.
func DropOutput(terminal *os.File) error {
	return unix.IoctlSetInt(int(terminal.Fd()), unix.TCFLSH, unix.TCOFLUSH)
}

// NeverStopped says that a child is known to be alive, and that no signal has stopped it so far.
func NeverStopped(child int) bool {
	var change unix.Siginfo
	err := unix.Waitid(unix.P_PID, child, &change, unix.WSTOPPED|unix.WCONTINUED|unix.WNOHANG|unix.WNOWAIT, nil)
	return err == nil && change.Signo == 0
}

// Pipe returns one with this much room, if that is allowed. Unlike os.Pipe's, it does not wake the runtime at every write.
func Pipe(bytes int) (reader, writer *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	reader, writer = os.NewFile(uintptr(ends[0]), "output"), os.NewFile(uintptr(ends[1]), "output")
	_, _ = unix.FcntlInt(reader.Fd(), unix.F_SETPIPE_SZ, bytes) // a smaller one only fills sooner
	return reader, writer, nil
}
