package doctor

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/monitor"
)

func TestAGPUWithoutADriverIsAFailureAndNoGPUIsNot(t *testing.T) {
	bus := t.TempDir()
	plug := func(slot, vendor, class string) {
		folder := filepath.Join(bus, slot)
		err := errors.Join(os.Mkdir(folder, 0o700),
			os.WriteFile(folder+"/vendor", []byte(vendor), 0o600), os.WriteFile(folder+"/class", []byte(class), 0o600))
		if err != nil {
			t.Fatal(err)
		}
	}
	const why = "no NVIDIA driver (not found); install it"
	f := facts{devices: []engine.Device{{Name: "cuda", Unusable: why}}, sample: monitor.Sample{GPUError: new(why)}}
	plug("intel", "0x8086\n", "0x030000\n")
	plug("audio", "0x10de\n", "0x040300\n")
	if f.onBus = gpusOnBus(bus); f.driver().Status != Note {
		t.Errorf("with no GPU: %+v", f.driver())
	}
	plug("tesla", "0x10de\n", "0x030200\n")
	f.onBus = gpusOnBus(bus)
	if check := f.driver(); check.Status != Failed || !strings.Contains(check.Detail, "1 NVIDIA GPU") || *check.Remedy != "install it" {
		t.Errorf("with a GPU: %+v", check)
	}

	f.devices = []engine.Device{{Name: "cuda:0", UUID: "a"}}
	if check := f.nvml(); check.Status != Failed || f.driver().Status != OK || !strings.Contains(*check.Remedy, "utility") {
		t.Errorf("with CUDA but no NVML: %+v", check)
	}
}

func TestSlowerKernelsThanTheCPUsBestAreANote(t *testing.T) {
	for vector, want := range map[string]Status{
		"avx2": OK, "portable": Note, "portable, as avx2 computed wrongly here": Note, "avx2, as avx512 computed wrongly here": Note,
	} {
		if check := (facts{vector: vector}).cpu(); check.Status != want {
			t.Errorf("%s: %+v", vector, check)
		}
	}
}

func TestSlowdowns(t *testing.T) {
	for _, c := range []struct {
		celsius *float64
		reasons []string
		want    string
	}{
		{new(55.0), []string{"thermal", "power-cap"}, ""},
		{new(89.0), nil, ""},
		{new(90.0), nil, "GPU 0 is at 90 C, where heat may slow it"},
		{new(91.0), []string{"thermal"}, "GPU 0 is slowed by heat, at 91 C"},
		{nil, []string{"hardware-thermal"}, "GPU 0 is slowed by heat"},
		{new(40.0), []string{"power-brake"}, "GPU 0 is slowed by the power supply's brake"},
	} {
		got := ""
		for _, check := range slowdowns(monitor.GPU{TemperatureCelsius: c.celsius, ThrottleReasons: c.reasons}) {
			got += check.Detail
		}
		if got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestTerminal(t *testing.T) {
	for given, want := range map[terminal]Status{{"xterm", 80, 24, nil}: OK, {"dumb", 80, 24, nil}: Note, {"xterm", 20, 5, nil}: Note} {
		if check := given.check(); check.Status != want || (check.Remedy == nil) != (want == OK) {
			t.Errorf("%v: %+v", given, check)
		}
	}
}
