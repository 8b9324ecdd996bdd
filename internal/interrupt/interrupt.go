// Package interrupt ends the work on a file when a context ends, so that a stop
// waits neither for a large file nor for a FIFO that nobody has opened.
package interrupt

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

// Call returns what work returns or, as soon as the context ends, the context's error. It is for
// work that the system gives no way to cancel, such as opening a FIFO. That work is left to run on.
func Call[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Open is os.Open, but the opening and every read end with the context, and give its error.
func Open(ctx context.Context, path string) (fs.File, error) {
	opened, err := Call(ctx, func() (*os.File, error) { return os.Open(path) }) // the collector closes one that comes too late
	if err != nil {
		return nil, err
	}
	// The deadline ends a wait for a pipe. A regular file takes none.
	release := context.AfterFunc(ctx, func() { _ = opened.SetReadDeadline(time.Now()) })
	return file{opened, ctx, release}, nil
}

// FS returns a file system whose reads give the context's error once it has ended. It is for regular files.
func FS(ctx context.Context, files fs.FS) fs.FS { return fileSystem{ctx, files} }

type fileSystem struct {
	ctx   context.Context
	files fs.FS
}

func (f fileSystem) Open(name string) (fs.File, error) {
	opened, err := f.files.Open(name)
	if err != nil {
		return nil, err
	}
	if info, err := opened.Stat(); err == nil && info.IsDir() {
		return opened, nil // with its ReadDir
	}
	return file{opened, f.ctx, func() bool { return false }}, nil
}

// Stat and ReadDir are passed on, since their fallbacks would open the file, which for a FIFO blocks.
func (f fileSystem) Stat(name string) (fs.FileInfo, error)      { return fs.Stat(f.files, name) }
func (f fileSystem) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(f.files, name) }

type file struct {
	fs.File
	ctx     context.Context
	release func() bool
}

// chunkBytes is the most that is read between two looks at the context.
const chunkBytes = 4 << 20

func (f file) Read(into []byte) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := f.File.Read(into[:min(len(into), chunkBytes)])
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = f.ctx.Err()
	}
	return n, err
}

func (f file) Close() error {
	f.release()
	return f.File.Close()
}

func (f file) ReadAt(into []byte, offset int64) (int, error) {
	if seekable, ok := f.File.(io.ReaderAt); ok {
		return seekable.ReadAt(into, offset)
	}
	return 0, errors.ErrUnsupported
}
