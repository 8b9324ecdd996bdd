package report

import (
	"slices"
	"strings"
	"testing"

	"gpubench-tui/internal/result"
)

func TestProcessesShowOnlyWhatWasMeasured(t *testing.T) {
	p := &result.Processes{StacksNote: "Install it."}
	if got := Processes(p); !slices.Equal(got, []Remark{{"Hot lines", "Install it."}}) {
		t.Error(got)
	}
	p.Main = &result.TimeSplit{Count: 1, RunningPercent: 19.9, QueuedPercent: 0.1, AsleepPercent: 80}
	p.Workers = &result.TimeSplit{Count: 2, DiskPercent: 100, Stacks: &result.Stacks{
		HotLines: []result.HotLine{{File: "/a/data.py", Line: 5, Function: "read\x1b[2J", Percent: 90}},
	}}
	p.DiskReadBytes, p.PeakShmBytes, p.ShmBytes = new(uint64(3<<30)), new(uint64(12<<20)), new(uint64(64<<20))
	got := Processes(p)
	want := []Remark{
		{"Process", "asleep 80%, running 20%, start-up included"}, {"2 workers", "waiting for disk 100%"},
		{"Storage", "read 3.00 GiB from disk, /dev/shm held up to 12.0 MiB of 64.0 MiB"}, {"Hot lines", "Install it."},
	}
	if len(got) != 5 || !slices.Equal(got[:4], want) || !strings.HasPrefix(got[4].Text, "data.py:5 (read") || strings.Contains(got[4].Text, "\x1b") {
		t.Errorf("%q", got)
	}
}
