package remote

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A lingering runner has a private folder. A later connection finds its socket there or, once it has ended, its reports and its runs.
const (
	folderPrefix = "gpubench-tui-link-"
	socketName   = "socket"
	reportsName  = "reports"
	// unfetchedFor is how long reports wait for a console.
	unfetchedFor = 7 * 24 * time.Hour
)

// lodging is the private folder of a runner that lingers, and the unix socket in it on which later connections arrive.
type lodging struct {
	folder string
	net.Listener
}

func newLodging() (*lodging, error) {
	removeUnfetched()
	folder, err := os.MkdirTemp("", folderPrefix) // which only this user may enter
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", filepath.Join(folder, socketName))
	if err != nil {
		return nil, errors.Join(err, os.Remove(folder))
	}
	return &lodging{folder, listener}, nil
}

func removeUnfetched() {
	files, _ := filepath.Glob(filepath.Join(os.TempDir(), folderPrefix+"*", reportsName))
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && time.Since(info.ModTime()) > unfetchedFor && isOurs(filepath.Dir(file)) {
			_ = os.RemoveAll(filepath.Dir(file)) // the next runner tries again
		}
	}
}

// isOurs says whether a path is a folder that newLodging made for this user. Once one has gone, anybody can take its name.
func isOurs(folder string) bool {
	info, err := os.Lstat(folder)
	named, _ := filepath.Match(folderPrefix+"*", filepath.Base(folder))
	return err == nil && named && info.IsDir() && info.Mode().Perm() == 0o700 && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid()
}

// vacate removes the folder.
func (l *lodging) vacate() {
	l.Close()
	_ = os.RemoveAll(l.folder) // it is among the temporary files
}

// leave stores what the console has not heard. The socket goes afterwards, so that a connection always finds one of the two.
func (l *lodging) leave(reports *outbox) {
	file, err := os.Create(filepath.Join(l.folder, reportsName))
	if err == nil {
		err = errors.Join(reports.carry(context.Background(), file), file.Close())
	}
	if l.Close(); err != nil {
		l.vacate()
	}
}

// attach joins a console to the runner that it had before, or gives it what that one has left.
func attach(ctx context.Context, folder string, console *lineReader, out io.Writer) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	if isOurs(folder) {
		if runner, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: filepath.Join(folder, socketName)}); err == nil {
			relay(runner, console.from, out, end)
			<-ctx.Done()
			return
		}
		if reports, err := os.Open(filepath.Join(folder, reportsName)); err == nil {
			defer reports.Close()
			go func() { _, _ = io.Copy(out, reports) }() // if it fails, the console does not say that it has them
			go func() {
				defer end()
				if awaitQuit(console, end) {
					_ = os.RemoveAll(folder)
				}
			}()
			<-ctx.Done()
			return
		}
		_ = os.RemoveAll(folder)
	}
	_, _ = out.Write(line{Gone: true}.encode())
}

// relay copies both ways, and calls end when either side has gone.
func relay(runner *net.UnixConn, in io.Reader, out io.Writer, end func()) {
	go func() {
		if _, err := io.Copy(runner, in); err == nil { // else the runner has gone, and its last words are still to be copied
			end()
		}
	}()
	go func() {
		defer end()
		_, _ = io.Copy(out, runner)
	}()
	go func() { // a copy to a dead connection never ends, and so never finds that the runner has hung up
		socket, _ := runner.SyscallConn() // which fails only without a connection
		_ = socket.Control(func(fd uintptr) {
			for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
				_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd)}}, -1)
			}
		})
		time.AfterFunc(grace, end)
	}()
}

// awaitQuit says whether the console quit, and calls silent if it goes unheard.
func awaitQuit(console *lineReader, silent func()) bool {
	unheard := time.AfterFunc(silence, silent)
	defer unheard.Stop()
	for ; ; unheard.Reset(silence) {
		if l, err := console.message(); err != nil || l.Quit {
			return err == nil
		}
	}
}
