package interrupt

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/fstest"
	"time"
)

func TestALargeReadEndsWithTheContext(t *testing.T) {
	content := make([]byte, 2*chunkBytes)
	content[len(content)-1] = 7
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	file, err := FS(ctx, fstest.MapFS{"large": {Data: content}}).Open("large")
	if err != nil {
		t.Fatal(err)
	}
	into := make([]byte, len(content))
	if _, err := file.(io.ReaderAt).ReadAt(into[:1], int64(len(content)-1)); err != nil || into[0] != 7 {
		t.Errorf("the last byte is %d, %v", into[0], err)
	}
	if n, err := file.Read(into); n != chunkBytes || err != nil {
		t.Errorf("the first read gave %d bytes, %v", n, err)
	}
	cancel()
	if n, err := file.Read(into); n != 0 || !errors.Is(err, context.Canceled) {
		t.Errorf("after the stop came %d bytes, %v", n, err)
	}
}

func TestFSIsAWholeFileSystem(t *testing.T) {
	if err := fstest.TestFS(FS(t.Context(), fstest.MapFS{"folder/file": {Data: []byte("content")}}), "folder/file"); err != nil {
		t.Error(err)
	}
}

func TestWaitsForAFIFOEndWithTheContext(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := Open(ctx, path); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with no writer, got %v", err)
	}

	writer, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	_, _ = writer.WriteString("sent")
	ctx, cancel = context.WithCancel(t.Context())
	defer cancel()
	file, err := Open(ctx, path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	into := make([]byte, 8)
	if n, err := file.Read(into); string(into[:n]) != "sent" || err != nil {
		t.Errorf("got %q, %v", into[:n], err)
	}
	time.AfterFunc(10*time.Millisecond, cancel)
	if _, err := file.Read(into); !errors.Is(err, context.Canceled) {
		t.Errorf("with a silent writer, got %v", err)
	}
}
