package watch

import (
	"errors"
	"os"
	"syscall"
	"testing"
)

func TestASignalBeforeTheStartKeepsACommandFromRunning(t *testing.T) {
	signals := make(chan os.Signal, 1)
	signals <- syscall.SIGINT
	_, err := Start(t.Context(), Options{Command: []string{"true"}, Stdout: os.Stdout, Signals: signals})
	if !errors.Is(err, Interrupted{Signal: syscall.SIGINT}) {
		t.Errorf("the error is %v", err)
	}
}
