package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/check"
	"gpubench-tui/internal/runner"
)

func TestACheckTellsOfEveryCut(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	defer func(stderr *os.File) { os.Stderr = stderr }(os.Stderr)
	os.Stderr = log

	const note = "the connection was lost"
	host := bench.Host{Name: "vm", Dial: func(_ context.Context, _ int, report func(runner.Report)) (runner.Link, error) {
		report(runner.Report{Note: note})
		report(runner.Report{Note: note})
		return nil, errors.New("gone")
	}}
	followChecks(bench.StartChecks(t.Context(), check.Request{}, bench.Options{Hosts: []bench.Host{host}}))
	if said, _ := os.ReadFile(log.Name()); strings.Count(string(said), note) != 2 {
		t.Errorf("of two cuts, it said %q", said)
	}
}
