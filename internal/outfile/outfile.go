// Package outfile writes the files that users name, so that a failed write
// never destroys the old file and a bad path is known before the work starts.
package outfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"gpubench-tui/internal/interrupt"
)

// Check says whether Write could succeed, and changes nothing.
func Check(path string) error {
	pending, err := begin(path)
	if pending != nil {
		err = pending.Cleanup()
	}
	return explain(path, err)
}

// Write replaces the file with what encode writes, once all of that is on disk.
func Write(path string, encode func(io.Writer) error) error {
	return WriteContext(context.Background(), path, encode)
}

// WriteContext is Write, but waits for a FIFO's reader only until the context ends. Any other file is written even then.
func WriteContext(ctx context.Context, path string, encode func(io.Writer) error) error {
	return explain(path, write(ctx, path, encode))
}

// replacing is held for reading while a file is being replaced.
var replacing sync.RWMutex

// Settle waits for the files that are being replaced, and lets no other begin, so that the process can exit. It waits for no pipe or device.
func Settle() { replacing.Lock() }

func write(ctx context.Context, path string, encode func(io.Writer) error) error {
	pending, err := begin(path)
	if err != nil {
		return err
	}
	if pending == nil {
		stream, err := openStream(ctx, path)
		if err != nil {
			return err
		}
		return errors.Join(encode(stream), stream.Close())
	}
	replacing.RLock()
	defer replacing.RUnlock()
	defer pending.Cleanup() //nolint:errcheck // after a failure, that failure is the one to report
	if err := encode(pending); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

func openStream(ctx context.Context, path string) (*os.File, error) {
	probe, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err == nil {
		defer probe.Close() // only once the stream is open, or a FIFO's reader would take it for the end
		ctx = context.WithoutCancel(ctx)
	}
	return interrupt.Call(ctx, func() (*os.File, error) { return os.OpenFile(path, os.O_WRONLY, 0) })
}

// begin opens the file that will replace path, or the one that it links to.
// It returns none for a device or a pipe, which must be written, not replaced.
func begin(path string) (*renameio.PendingFile, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, syscall.EISDIR
	default:
		if err := unix.Access(path, unix.W_OK); err != nil || !info.Mode().IsRegular() {
			return nil, err
		}
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return nil, err
		}
	}
	return renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
}

func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno // the temporary file's name would only confuse
	}
	return fmt.Errorf("cannot write %s: %w; name a file in a folder that exists, can be written and has room", path, err)
}
