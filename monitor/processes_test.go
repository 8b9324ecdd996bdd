package monitor

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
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

func TestLibraryLacksPartOfTheCounters(t *testing.T) {
	if !inside(t, 1, "SM_ACTIVITY=64") {
		return
	}
	d := openWithout(t, "nvmlGpmMetricsGet")
	d.sample()
	time.Sleep(shortestActivityWindow)
	gpus, _ := d.sample()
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
