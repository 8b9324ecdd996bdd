package monitor

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestPCIeTrafficOfEachGPU(t *testing.T) {
	if !inside(t, 4, "PCIE_RX_KIB=2000,!3,0xffffffff,5", "PCIE_TX_KIB=0,!3,7,5", "HANDLE=,,,!15") {
		return
	}
	wantEqual(t, open(t).Traffic().PCIe, []Rates{{new(2048000.0), new(0.0)}, {}, {nil, new(7168.0)}, {}})
}

func TestRatesNeedTwoSoundCounts(t *testing.T) {
	var meter rateMeter
	for i, step := range []struct {
		counters byteCounters
		want     Rates
	}{
		{byteCounters{"a": {100, 10}}, Rates{}},
		{byteCounters{"a": {300, 10}, "new": {1e9, 1e9}}, Rates{new(100.0), new(0.0)}},
		{byteCounters{"a": {500, 30}, "new": {1e9 + 2, 1e9 + 4}}, Rates{new(101.0), new(12.0)}},
		{byteCounters{"a": {0, 0}}, Rates{}},
		{nil, Rates{}},
	} {
		wantEqual(t, meter.update(step.counters, time.Unix(int64(2*i), 0)), step.want)
	}
}

func TestBytesAreCountedOnlyWhereTheyMeetHardware(t *testing.T) {
	folder := t.TempDir()
	for _, path := range []string{"sda/device", "sda/sda1", "md0"} {
		if err := os.MkdirAll(filepath.Join(folder, path), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if kept := (byteCounters{"sda": {1, 2}, "sda1": {1, 2}, "md0": {1, 2}}).physical(folder); len(kept) != 1 || kept["sda"].out != 2 {
		t.Errorf("kept %v", kept)
	}
}
