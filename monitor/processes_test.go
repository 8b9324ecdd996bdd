package monitor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

func TestProcessesAndActivity(t *testing.T) {
	if !inside(t, 3, "PROCESSES=5000001:10+5000002:20+5000003:30,none", "SM_ACTIVITY=64,!999,", "TENSOR_ACTIVITY=12,101") {
		return
	}
	m := open(t)
	wantEqual(t, m.Sample().GPUs[0].SMActivityPercent, nil)
	m.Sample() // too soon for the counters, which the emulated library checks
	time.Sleep(shortestActivityWindow)
	want := []GPU{whole(0), whole(1), whole(2)}
	want[0].SMActivityPercent, want[0].TensorActivityPercent = new(64.0), new(12.0)
	want[0].Processes = []GPUProcess{{5000001, "", new(uint64(10))}, {5000002, "", new(uint64(20))}, {5000003, "", new(uint64(30))}}
	wantEqual(t, m.Sample().GPUs, want)
}

// When this fails, go-nvml has been mended, and hasActivityCounters can go.
func TestGoNVMLsQueryForCountersIsRefused(t *testing.T) {
	if !inside(t, 1, "SM_ACTIVITY=64") {
		return
	}
	device := open(t).driver().devices[0]
	if _, status := device.handle.GpmQueryDeviceSupport(); status != nvml.ERROR_ARGUMENT_VERSION_MISMATCH {
		t.Errorf("go-nvml's query has status %d", status)
	}
	wantEqual(t, device.direct.hasActivityCounters(), true)
}

func TestProcessesAreReadByTheSizeOfTheirEntries(t *testing.T) {
	counts := []int{1, 2, 3, 16, 40} // one for each GPU; 16 fill the first buffer
	var lists []string
	var all []GPUProcess
	var entries []string
	for i := range slices.Max(counts) {
		all = append(all, GPUProcess{PID: 5000001 + i, MemoryBytes: new(uint64(i) << 20)})
		if entries = append(entries, fmt.Sprintf("%d:%d", all[i].PID, *all[i].MemoryBytes)); slices.Contains(counts, i+1) {
			lists = append(lists, strings.Join(entries, "+"))
		}
	}
	for _, size := range []string{"24", "32"} {
		t.Run(size, func(t *testing.T) {
			if !inside(t, len(counts), "PROCESS_BYTES="+size, "PROCESSES="+strings.Join(lists, ","), "GRAPHICS_PROCESSES="+lists[1]) {
				return
			}
			for i, gpu := range open(t).Sample().GPUs {
				wantEqual(t, gpu.Processes, all[:counts[i]])
				wantEqual(t, gpu.GraphicsProcesses, all[:2])
			}
		})
	}
	t.Run("an unknown size gives no list", func(t *testing.T) {
		if inside(t, 1, "PROCESS_BYTES=48", "PROCESSES="+lists[2]) {
			wantEqual(t, open(t).Sample().GPUs[0].Processes, nil)
		}
	})
}

func TestWideEntriesAreToldByTheirIDsWhenTheyEndInZeros(t *testing.T) {
	buffer := make([]byte, 2*slotBytes) // as under MIG, on instance 0
	buffer[0], buffer[32], buffer[40] = 7, 8, 9
	wantEqual(t, decodeProcesses(buffer, 2, []int{24, 32}), []GPUProcess{{7, "", new(uint64(0))}, {8, "", new(uint64(9))}})
}

func TestLibraryLacksPartOfTheCounters(t *testing.T) {
	if !inside(t, 1, "SM_ACTIVITY=64") {
		return
	}
	d := openWithout(t, "nvmlGpmMetricsGet")
	d.sample(time.Now())
	time.Sleep(shortestActivityWindow)
	gpus, _ := d.sample(time.Now())
	wantEqual(t, gpus, []GPU{whole(0)})
}

func TestProcessIsNamedOnlyIfItsIDIsOurs(t *testing.T) {
	for name, c := range map[string]struct{ namespace, maps, want string }{
		"on the host":                 {hostNamespace, "", "python [2J"},
		"a container's other process": {"pid:[4026532999]", "/usr/lib/libc.so.6\n", ""},
		"a container's own":           {"pid:[4026532999]", "/usr/lib/libcuda.so.550.54\n", "python [2J"},
	} {
		proc := t.TempDir()
		err := errors.Join(
			os.MkdirAll(filepath.Join(proc, "self/ns"), 0o700), os.Symlink(c.namespace, filepath.Join(proc, "self/ns/pid")),
			os.Mkdir(filepath.Join(proc, "7"), 0o700), os.WriteFile(filepath.Join(proc, "7/maps"), []byte(c.maps), 0o600),
			os.WriteFile(filepath.Join(proc, "7/comm"), []byte("python\x1b[2J\n"), 0o600))
		if got := processName(proc, 7); err != nil || got != c.want {
			t.Errorf("%s: the name is %q (%v), want %q", name, got, err, c.want)
		}
	}
}
