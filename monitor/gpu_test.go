package monitor

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/dl"

	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

const (
	nvmlSources = "../internal/test/emulator/testdata/nvml"
	uuidPrefix  = "GPU-e0e1e2e3-e4e5-e6e7-e8e9-eaebecedee0"
)

// everyReading scripts a value for each reading but energy, which may not stand still; whole is the GPU they describe.
var everyReading = []string{
	"UTILIZATION=77", "MEMORY_USED=1000", "MEMORY_RESERVED=500", "POWER_MW=58250", "POWER_LIMIT_MW=70000",
	"DEFAULT_POWER_LIMIT_MW=75000", "TEMPERATURE=38", "SM_CLOCK=1590", "CLOCK_REASONS=0x27", "MAX_SM_CLOCK=1600", "CORES=2560",
}

func whole(index int) GPU {
	return GPU{
		Index: index, UUID: uuidPrefix + string(rune('0'+index)), Name: "Emulated GPU",
		UtilizationPercent: new(77.0), MemoryUsedBytes: new(uint64(1000)), MemoryTotalBytes: new(uint64(16 << 30)),
		PowerWatts: new(58.25), PowerLimitWatts: new(70.0), DefaultPowerLimitWatts: new(75.0),
		TemperatureCelsius: new(38.0), SMClockMegahertz: new(1590.0), ThrottleReasons: []string{"power-cap", "thermal"},
		MaxSMClockMegahertz: new(1600.0), Processes: []GPUProcess{}, GraphicsProcesses: []GPUProcess{},
	}
}

// inside moves a test to a child process, where a fault cannot kill the others,
// with every reading scripted and then the given changes.
func inside(t *testing.T, gpus int, changes ...string) bool {
	t.Helper()
	// A process built with -race otherwise sleeps for a second as it exits.
	settings := []string{"GORACE=atexit_sleep_ms=0"}
	for _, script := range [][]string{everyReading, changes} {
		for _, setting := range script {
			settings = append(settings, "GPUBENCH_EMULATED_NVML_"+setting)
		}
	}
	return emulator.Inside(t, gpus, settings...)
}

func open(tb testing.TB) *Monitor {
	m := Open()
	tb.Cleanup(m.Close)
	return m
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if got, want := asJSON(t, got), asJSON(t, want); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func wantMention(t *testing.T, message *string, part string) {
	t.Helper()
	if message == nil || !strings.Contains(*message, part) {
		t.Errorf("the error is %s, want one with %q", asJSON(t, message), part)
	}
}

func TestHealthyGPU(t *testing.T) {
	if !inside(t, 1, "DRIVER=550.54\x1b[2J", "CLOCK_REASONS=0x3", "ENERGY_MJ=9000000500") {
		return
	}
	m := open(t)
	sample, machine := m.Sample(), m.Machine()
	wantEqual(t, sample.GPUError, nil)
	wantEqual(t, asJSON(t, sample.GPUs), `[{"index":0,"uuid":"`+uuidPrefix+`0","name":"Emulated GPU","error":null,`+
		`"utilization_percent":77,"memory_used_bytes":1000,"memory_total_bytes":17179869184,"power_watts":58.25,`+
		`"power_limit_watts":70,"temperature_celsius":38,"sm_clock_megahertz":1590,"energy_joules":9000000.5,`+
		`"throttle_reasons":[],"max_sm_clock_megahertz":1600,"sm_activity_percent":null,"tensor_activity_percent":null,"processes":[],`+
		`"graphics_processes":[],"default_power_limit_watts":75,"lost":false}]`)
	wantEqual(t, machine.DriverVersion, new("550.54 [2J"))
	wantEqual(t, machine.CUDAVersion, new("12.0"))
	wantEqual(t, machine.GPUs, []GPUDevice{{uuidPrefix + "0", "Emulated GPU", new(uint64(16 << 30)), new("7.5"), new(2560)}})
}

func TestOneGPUsFaultLeavesTheRest(t *testing.T) {
	noMemory := func(g *GPU) { g.MemoryUsedBytes, g.MemoryTotalBytes = nil, nil }
	for name, c := range map[string]struct {
		script, fault string
		change        func(*GPU)
	}{
		"laptop":         {"POWER_MW=!3,58250", "", func(g *GPU) { g.PowerWatts = nil }},
		"MIG":            {"UTILIZATION=!3,77", "", func(g *GPU) { g.UtilizationPercent = nil }},
		"unified memory": {"MEMORY_USED=!3,1000", "", noMemory},
		"forbidden":      {"MEMORY_USED=!4,1000", "", noMemory},
		"before Volta":   {"ENERGY_MJ=!3", "", func(*GPU) {}},
		"no limit":       {"POWER_LIMIT_MW=!3,70000", "", func(g *GPU) { g.PowerLimitWatts = nil }},
		"no clock":       {"SM_CLOCK=!3,1590", "", func(g *GPU) { g.SMClockMegahertz = nil }},
		"no reasons":     {"CLOCK_REASONS=!3,0x27", "", func(g *GPU) { g.ThrottleReasons = nil }},
		"no top clock":   {"MAX_SM_CLOCK=!3,1600", "", func(g *GPU) { g.MaxSMClockMegahertz = nil }},
		"no processes":   {"PROCESSES=!4,", "", func(g *GPU) { g.Processes = nil }},
		"WSL2":           {"PROCESSES=5000000:18446744073709551615,", "", func(g *GPU) { g.Processes = []GPUProcess{{PID: 5000000}} }},
		"32 ones":        {"POWER_MW=0xffffffff,58250", "", func(g *GPU) { g.PowerWatts = nil }},
		"64 ones":        {"MEMORY_USED=0xffffffffffffffff,1000", "", func(g *GPU) { g.MemoryUsedBytes = nil }},
		"hostile name":   {"NAME=A\x1b]0;\a\n\u009bB,", "", func(g *GPU) { g.Name = "A ]0; B" }},
		"broken sensor":  {"TEMPERATURE=!10,38", "temperature (NVML error 10)", func(g *GPU) { g.TemperatureCelsius = nil }},
		"WSL2's error":   {"UTILIZATION=!999,77", "", func(g *GPU) { g.UtilizationPercent = nil }},
		"4 MW":           {"POWER_MW=4000000000,58250", "", func(g *GPU) { g.PowerWatts = nil }},
		"needs a reset":  {"POWER_MW=!16,58250", "needs a reset", func(g *GPU) { *g = GPU{UUID: g.UUID, Name: g.Name, Lost: true} }},
		"lost at first":  {"HANDLE=!15,", "fallen off the bus", func(g *GPU) { *g = GPU{Lost: true} }},
		"no handle":      {"HANDLE=!4,", "permission denied", func(g *GPU) { *g = GPU{} }},
	} {
		t.Run(name, func(t *testing.T) {
			if !inside(t, 2, c.script) {
				return
			}
			m := open(t)
			sample, want := m.Sample(), whole(0)
			c.change(&want)
			if c.fault != "" {
				wantMention(t, sample.GPUs[0].Error, c.fault)
				want.Error = sample.GPUs[0].Error
			}
			wantEqual(t, sample.GPUs, []GPU{want, whole(1)})
			wantEqual(t, m.Machine().GPUs[1].MemoryBytes, whole(1).MemoryTotalBytes)
		})
	}
}

func TestGPULostMidRun(t *testing.T) {
	if !inside(t, 2, "UTILIZATION=77/!15,77") {
		return
	}
	m := open(t)
	wantEqual(t, m.Sample().GPUs, []GPU{whole(0), whole(1)})
	for range 2 {
		gpus := m.Sample().GPUs
		wantMention(t, gpus[0].Error, "fallen off the bus")
		wantEqual(t, gpus, []GPU{{UUID: whole(0).UUID, Name: whole(0).Name, Error: gpus[0].Error, Lost: true}, whole(1)})
	}
}

func TestUnknownErrorsAndNoReadingAreAFault(t *testing.T) {
	if emulator.Inside(t, 1, "GPUBENCH_EMULATED_NVML_UTILIZATION=!999", "GPUBENCH_EMULATED_NVML_MEMORY_USED=!999") {
		m := open(t)
		for range failuresOfALoss {
			gpu := m.Sample().GPUs[0]
			if wantMention(t, gpu.Error, "any reading (NVML error 999)"); gpu.Lost {
				t.Error("a GPU that never answered is called lost")
			}
		}
	}
}

func TestAGPUThatStopsAnsweringIsLost(t *testing.T) {
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_NVML_UTILIZATION=9/!999/!999/9/!999", "GPUBENCH_EMULATED_NVML_MEMORY_USED=!999") {
		return
	}
	m := open(t)
	for i, lost := range []bool{false, false, false, false, false, false, true, true} {
		if gpu := m.Sample().GPUs[0]; gpu.Lost != lost {
			t.Errorf("sample %d is %s", i, asJSON(t, gpu))
		}
	}
}

func TestDriverWithoutGPUs(t *testing.T) {
	for name, c := range map[string]struct {
		gpus        int
		script, why string
	}{
		"mismatch":   {1, "INIT=!18", "versions differ"},
		"not loaded": {1, "INIT=!9", "modprobe"},
		"unknown":    {1, "INIT=!999", "error 999"},
		"no count":   {1, "COUNT=!999", "count the GPUs"},
		"none":       {0, "COUNT=", "finds no GPU"},
	} {
		t.Run(name, func(t *testing.T) {
			if !inside(t, c.gpus, c.script) {
				return
			}
			m := open(t)
			sample := m.Sample()
			wantMention(t, sample.GPUError, c.why)
			wantEqual(t, sample.GPUs, []GPU{})
			wantEqual(t, m.Machine().GPUs, []GPUDevice{})
			if sample.Host.MemoryTotalBytes == nil {
				t.Error("the host's readings are missing too")
			}
		})
	}
}

func TestUnusableLibrary(t *testing.T) {
	_, why := openDriver([]string{"libgpubench-absent.so.1"}).sample(time.Now())
	wantMention(t, why, "no NVIDIA driver")

	// Container images can hold an empty file where the library is mounted.
	empty := filepath.Join(t.TempDir(), "libnvidia-ml.so.1")
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, why = openDriver([]string{empty, "libgpubench-absent.so.1"}).sample(time.Now())
	wantMention(t, why, empty)
}

// emulated finds one of the emulator's libraries, from inside a child process.
func emulated(t *testing.T, name string) string {
	for _, folder := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
			return filepath.Join(folder, name)
		}
	}
	t.Fatalf("%s is not on the loader's path", name)
	return ""
}

// openWithout opens a copy of the emulated library in which the symbols that
// start with a prefix are renamed. As under WSL2, it is off the loader's path.
func openWithout(t *testing.T, prefixes ...string) *driver {
	library, err := os.ReadFile(emulated(t, "libnvidia-ml.so.1"))
	if err != nil {
		t.Fatal(err)
	}
	for _, prefix := range prefixes {
		if !bytes.Contains(library, []byte(prefix)) {
			t.Fatalf("the library has no %s", prefix)
		}
		library = bytes.ReplaceAll(library, []byte(prefix), []byte("X"+prefix[1:]))
	}
	path := filepath.Join(t.TempDir(), "libnvidia-ml.so.1")
	if err := os.WriteFile(path, library, 0o600); err != nil {
		t.Fatal(err)
	}
	d := openDriver([]string{"libgpubench-absent.so.1", path})
	t.Cleanup(d.close)
	return d
}

func TestLibraryLacksAnEssentialSymbol(t *testing.T) {
	for _, symbol := range essentialSymbols {
		t.Run(symbol, func(t *testing.T) {
			if inside(t, 1) {
				_, why := openWithout(t, symbol).sample(time.Now())
				wantMention(t, why, symbol)
			}
		})
	}
}

func TestLibraryLacksEveryOtherSymbol(t *testing.T) {
	if !inside(t, 1) {
		return
	}
	d := openWithout(t, "nvmlSystem", "nvmlDeviceGetName", "nvmlDeviceGetU", "nvmlDeviceGetCu", "nvmlDeviceGetCl",
		"nvmlDeviceGetM", "nvmlDeviceGetP", "nvmlDeviceGetE", "nvmlDeviceGetT", "nvmlDeviceGetNum", "nvmlDeviceGetCom", "nvmlDeviceGetG", "nvmlGpm")
	gpus, _ := d.sample(time.Now())
	wantEqual(t, gpus, []GPU{{}})
	var machine Machine
	d.describe(&machine)
	wantEqual(t, machine, Machine{GPUs: []GPUDevice{{}}})
}

func TestOlderLibraryUsesOlderCalls(t *testing.T) {
	if !inside(t, 1) {
		return
	}
	gpus, _ := openWithout(t, "nvmlDeviceGetMemoryInfo_v2", "nvmlDeviceGetCurrentClocksEventReasons").sample(time.Now())
	want := whole(0)
	want.MemoryUsedBytes = new(uint64(1500))
	wantEqual(t, gpus, []GPU{want})
}

func TestMonitorsAreIndependent(t *testing.T) {
	if !inside(t, 1) {
		return
	}
	var monitors sync.WaitGroup
	for range 4 {
		monitors.Go(func() {
			for range 10 {
				m := Open()
				wantEqual(t, m.Sample().GPUs, []GPU{whole(0)})
				m.Close()
				m.Close()
				wantMention(t, m.Sample().GPUError, "closed")
			}
		})
	}
	monitors.Wait()
}

func compile(t *testing.T, arguments ...string) {
	t.Helper()
	compiler := exec.CommandContext(t.Context(), "g++", append([]string{"-std=c++20", "-I" + nvmlSources}, arguments...)...)
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", compiler, err, output)
	}
}

func TestReadingsFollowCUDAsWorkByUUID(t *testing.T) {
	if !emulator.Inside(t, 2, "GPUBENCH_EMULATED_NVML_ORDER=1,0") {
		return
	}
	m := open(t)
	wantEqual(t, m.Sample().GPUs[1].MemoryUsedBytes, new(uint64(0)))
	tenant := filepath.Join(t.TempDir(), "tenant.so")
	compile(t, "-shared", "-fPIC", "testdata/tenant.cpp", emulated(t, "libcuda.so.1"), "-o", tenant)
	if err := dl.New(tenant, dl.RTLD_NOW).Open(); err != nil {
		t.Fatal(err)
	}
	var gpus []GPU
	for range 2 { // The second window lies wholly within the kernel.
		time.Sleep(170 * time.Millisecond)
		gpus = m.Sample().GPUs
	}
	total := whole(0).MemoryTotalBytes
	wantEqual(t, gpus, []GPU{
		{
			Index: 0, UUID: uuidPrefix + "1", Name: "Emulated GPU",
			UtilizationPercent: new(0.0), MemoryUsedBytes: new(uint64(0)), MemoryTotalBytes: total,
			Processes: []GPUProcess{}, GraphicsProcesses: []GPUProcess{},
		},
		{
			Index: 1, UUID: uuidPrefix + "0", Name: "Emulated GPU",
			UtilizationPercent: gpus[1].UtilizationPercent, MemoryUsedBytes: new(uint64(12345)), MemoryTotalBytes: total,
			Processes: gpus[1].Processes, GraphicsProcesses: []GPUProcess{},
		},
	})
	if busy := gpus[1].UtilizationPercent; busy == nil || *busy < 75 {
		t.Errorf("utilization under an endless kernel is %s", asJSON(t, busy))
	}
}

func TestEmulatedLibraryMatchesNVIDIAsHeader(t *testing.T) {
	testenv.Long(t)
	folder, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", "github.com/NVIDIA/go-nvml/pkg/nvml").Output()
	if err != nil {
		t.Fatal(err)
	}
	check := func(t *testing.T, folder string) {
		compile(t, "-fsyntax-only", "-Werror=missing-declarations", "-I"+folder, "testdata/abi.cpp")
	}
	t.Run("go-nvml's copy", func(t *testing.T) { check(t, strings.TrimSpace(string(folder))) })
	t.Run("the toolkit's", func(t *testing.T) {
		headers, _ := filepath.Glob(testenv.Need(t, "GPUBENCH_CUDA", "a CUDA toolkit") + "/targets/*/include/nvml.h")
		if headers == nil {
			testenv.Missing(t, "install the toolkit's nvml.h")
		}
		check(t, filepath.Dir(headers[0]))
	})
}

// Run it under scripts/with-emulated-gpu, or on a GPU machine, to include NVML.
func BenchmarkSample(b *testing.B) {
	m := open(b)
	gpus := len(m.Sample().GPUs)
	b.ReportAllocs()
	for b.Loop() {
		m.Sample()
	}
	b.ReportMetric(float64(gpus), "GPUs")
}
