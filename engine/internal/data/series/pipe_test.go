package series

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestAStopEndsTheWaitForAnUnopenedFIFO(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data.csv")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(10*time.Millisecond, cancel)
	if _, err := Read(ctx, path, Options{Config: short}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAPipeIsHeldToTheLimitOfAFile(t *testing.T) {
	text := room().csv()
	if err := new(table).parse(&sizeLimit{strings.NewReader(text), int64(len(text))}); err != nil {
		t.Error(err)
	}
	wantError(t, new(table).parse(&sizeLimit{strings.NewReader(text), int64(len(text) - 1)}), "past the limit")
}
