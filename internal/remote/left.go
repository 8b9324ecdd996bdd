package remote

import (
	"bytes"
	"fmt"
	"hash/crc64"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/renameio/v2"

	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/home"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/runner"
)

// leftRuns is a host's care for runs that end after their console has gone. It leaves each as a result
// file in the runner's private folder, and offers those of earlier runners to their owner's next connection.
type leftRuns struct {
	owner    uint64
	recorder bench.Recorder
	// began is when the runner's clock did, by the console's.
	began atomic.Pointer[time.Time]
}

// expect takes a request before it is obeyed.
func (l *leftRuns) expect(request runner.Request, began time.Time) {
	if l.owner != 0 && request.Start != nil {
		l.began.Store(&began)
		l.recorder.Expect(request.Task, *request.Start)
	}
}

// record dates a report as the console will, so that both give its run one id.
func (l *leftRuns) record(sent line) *result.Run {
	if sent.Report == nil {
		return nil
	}
	report := *sent.Report
	if began := l.began.Load(); began != nil {
		report.Made = began.Add(sent.Posted)
	}
	return l.recorder.Hear(report)
}

func (l *leftRuns) fileName(number any) string { return fmt.Sprintf("%x-%v.json", l.owner, number) }

// store has nobody to tell of a failure.
func (l *leftRuns) store(folder string, runs []result.Run) {
	for i, run := range runs {
		var record bytes.Buffer
		if result.Encode(&record, []result.Run{run}) == nil {
			_ = renameio.WriteFile(filepath.Join(folder, l.fileName(i)), record.Bytes(), 0o600, renameio.WithTempDir(folder))
		}
	}
}

// files lists the owner's, of all runners.
func (l *leftRuns) files() []string {
	files, _ := filepath.Glob(filepath.Join(os.TempDir(), folderPrefix+"*", l.fileName("*")))
	return slices.DeleteFunc(files, func(file string) bool { return !isOurs(filepath.Dir(file)) })
}

func (l *leftRuns) offer(to *outbox) {
	for _, file := range l.files() {
		if record, err := os.ReadFile(file); err == nil && len(record) < maxMessageBytes/2 {
			to.post(line{Left: file, Record: record})
		}
	}
}

func (l *leftRuns) remove(file string) {
	if slices.Contains(l.files(), file) {
		_ = os.Remove(file) // fetched again, it would only replace itself
	}
}

// owner goes by the history's folder, so that people who share an account on a host do not get each other's runs.
func (l *link) owner() uint64 {
	if l.keep == nil {
		return 0
	}
	return crc64.Checksum([]byte(home.Data()), crc64.MakeTable(crc64.ISO)) | 1
}

// keepLeft stores a run that a host has offered, and returns a note of it.
func (l *link) keepLeft(offered line) string {
	runs, err := result.Decode(offered.Record)
	if err == nil && len(runs) != 1 {
		err = fmt.Errorf("it holds %d runs", len(runs))
	}
	if err == nil {
		err = l.keep(runs[0])
	}
	if err != nil {
		return fmt.Sprintf("an earlier run's result stays there, in %s: %v.", offered.Left, err)
	}
	l.requests.post(line{Kept: offered.Left})
	return fmt.Sprintf("fetched run %s into history. It had ended there while its console was away.", runs[0].ID)
}
