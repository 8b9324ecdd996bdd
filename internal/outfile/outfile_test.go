package outfile

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func writing(contents string, err error) func(io.Writer) error {
	return func(to io.Writer) error {
		_, _ = io.WriteString(to, contents)
		return err
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, path, want string, files int) {
	t.Helper()
	got, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(filepath.Dir(path)); string(got) != want || len(entries) != files {
		t.Errorf("the file holds %q among %d files, want %q among %d", got, len(entries), want, files)
	}
}

func TestOnlyAWholeWriteReplacesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	must(t, Check(path))
	holds(t, path, "", 0)
	must(t, os.WriteFile(path, []byte("old"), 0o600))
	must(t, Check(path))
	if err := Write(path, writing("half", syscall.ENOSPC)); err == nil || !strings.Contains(err.Error(), path+": no space left") {
		t.Error(err)
	}
	holds(t, path, "old", 1)
	must(t, Write(path, writing("new", nil)))
	holds(t, path, "new", 1)
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("the mode became %v", info.Mode())
	}
}

func TestLinksAndPipesAreWrittenThrough(t *testing.T) {
	folder := t.TempDir()
	target, link, pipe := filepath.Join(folder, "target"), filepath.Join(folder, "link"), filepath.Join(folder, "pipe")
	must(t, os.WriteFile(target, nil, 0o644))
	must(t, os.Symlink(target, link))
	must(t, Write(link, writing("new", nil)))
	holds(t, target, "new", 2)

	must(t, syscall.Mkfifo(pipe, 0o644))
	must(t, Check(pipe))
	reader, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer reader.Close()
	must(t, Write(pipe, writing("piped", nil)))
	if got, _ := io.ReadAll(reader); string(got) != "piped" {
		t.Errorf("the pipe gave %q", got)
	}
}

func TestBadPathsAreNamed(t *testing.T) {
	folder := t.TempDir()
	for path, cause := range map[string]string{
		folder: "is a directory", filepath.Join(folder, "no", "out"): "no such file", filepath.Join(folder, "new") + "/": "no such file",
	} {
		if err := Check(path); err == nil || !strings.Contains(err.Error(), "cannot write "+path+": "+cause) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestSettleWaitsForAFileThatIsBeingReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "weights")
	begun := make(chan struct{})
	go func() {
		_ = Write(path, func(to io.Writer) error {
			close(begun)
			time.Sleep(50 * time.Millisecond)
			return writing("new", nil)(to)
		})
	}()
	<-begun
	Settle()
	defer replacing.Unlock()
	holds(t, path, "new", 1)
}

func TestAStopSparesAFIFOOnlyIfItHasAReader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	stop()
	encode := func(to io.Writer) error {
		_, err := io.WriteString(to, "weights")
		return err
	}
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	err = WriteContext(ctx, path, encode)
	if got, _ := io.ReadAll(reader); err != nil || string(got) != "weights" {
		t.Errorf("the reader got %q: %v", got, err)
	}
	reader.Close()
	if err := WriteContext(ctx, path, encode); !errors.Is(err, context.Canceled) {
		t.Errorf("with no reader: %v", err)
	}
}
