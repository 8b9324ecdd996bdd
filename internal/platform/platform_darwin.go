package platform

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// AdviseHugePages does nothing, since macOS takes no such advice.
func AdviseHugePages([]byte) {}

// Sleep is time.Sleep, which macOS does not round.
func Sleep(d time.Duration) { time.Sleep(d) }

// Affinity is nil, since macOS has no such mask.
func Affinity() []int { return nil }

// DropOutput discards what a terminal has been sent and has not yet shown.
func DropOutput(terminal *os.File) error {
	return unix.IoctlSetPointerInt(int(terminal.Fd()), unix.TIOCFLUSH, unix.TCOFLUSH)
}

// NeverStopped is false, since it cannot be known here.
func NeverStopped(int) bool { return false }

// Pipe is os.Pipe, since macOS chooses the room itself.
func Pipe(int) (reader, writer *os.File, err error) { return os.Pipe() }
