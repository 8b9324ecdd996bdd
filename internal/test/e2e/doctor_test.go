package e2e

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"gpubench-tui/internal/doctor"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

func TestDoctorGivesEachFailureItsRemedy(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	for setting, says := range map[string]string{
		"GPUS=2":                             "compute capability 7.5",
		"BROKEN=conv_*":                      "it gives wrong numbers",
		"FAIL=cuModuleLoadData:1:221":        "libnvidia-ptxjitcompiler",
		"FAIL=cuDevicePrimaryCtxRetain:1:46": "stop the program that holds the GPU",
		"COMPUTE=37":                         "Maxwell",
		"CUDA_VERSION=11040":                 "525 or newer",
		"NVML_INIT=!18":                      "reboot",
		"NVML_POWER_MW=0,!15":                "GPU 1: cannot read power",
	} {
		status := 1
		if setting == "GPUS=2" {
			status = 0
		}
		o := newUser(t, emulator.Env(t, 2, "GPUBENCH_EMULATED_"+setting)...).run(status, "doctor", "--json", "-").says(says, "2.18.5 at", "vector unit")
		var report doctor.Report
		if err := json.Unmarshal([]byte(o.stdout), &report); err != nil || report.Passed != (status == 0) {
			t.Errorf("%s: %v\n%s", setting, err, o.stdout)
		}
		for _, check := range report.Checks {
			if check.Status == doctor.Failed && check.Remedy == nil {
				t.Errorf("%s: %s has no remedy", setting, check.Name)
			}
		}
	}
}

func TestDoctorTellsOfHeatAndPassesAMissingReading(t *testing.T) {
	t.Parallel()
	withNVML(t, 1, "TEMPERATURE=97", "CLOCK_REASONS=72").run(0, "doctor").says("GPU 0 is slowed by heat, at 97 C", "cooling")
	withNVML(t, 1, "UTILIZATION=!999").run(0, "doctor", "--json", "-").says("throttle reasons, utilization")
}

func TestDoctorTakesNoGPUForAFact(t *testing.T) {
	t.Parallel()
	newUser(t).run(0, "doctor").says("GPU", "RAM", "Terminal")
	if devices, _ := filepath.Glob("/dev/nvidia*"); devices == nil { // else one is on the bus
		withNVML(t, 0, "INIT=!9").run(0, "doctor").says("no GPU needs one")
	}
}
