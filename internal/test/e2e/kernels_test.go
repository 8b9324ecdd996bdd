package e2e

import (
	"strings"
	"testing"

	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

// withoutPython keeps a machine's own cuDNN out of sight.
const withoutPython = "PATH="

func briefly(u user, flags string) []string {
	command := []string{"run", u.write("tiny.toml", tinyPreset), "--batch", "2", "--steps", "2", "--no-eval", "--json", "-"}
	return append(command, strings.Fields(flags)...)
}

func TestKernelsAndPrecisionMakeLanes(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t, emulator.Env(t, 1, emulator.CuDNN+"on", "GPUBENCH_EMULATED_COMPUTE=86")...)
	var lanes []string
	for _, run := range u.run(0, briefly(u, "--device cpu,cuda --kernels cudnn --precision fp32,tf32")...).runs() {
		lanes = append(lanes, run.Config.Device, run.Config.Kernels, run.Segments[0].Precision)
		if hasFinding(run, "no-cudnn") || hasFinding(run, "cudnn-failed") {
			t.Errorf("the findings are %v", run.Findings)
		}
	}
	if got := strings.Join(lanes, " "); got != "cpu builtin fp32 cuda:0 cudnn fp32 cuda:0 cudnn tf32" {
		t.Errorf("the lanes are %s", got)
	}
	u.run(0, "doctor").says("9.10.2 at ")
}

func TestKernelsThatCannotBeHadAreRefused(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t, emulator.Env(t, 1, emulator.CuDNN+"create=failing")...)
	for flags, remedy := range map[string]string{
		"--kernels fast":                    "use auto, builtin, cudnn",
		"--precision fp8":                   "use auto, fp32, tf32, bf16, fp16",
		"--precision bf16":                  "computes in fp32, fp16; use --precision mixed",
		"--device cpu --precision fp16":     "use --device cuda",
		"--device cpu --kernels cudnn":      "use --device cuda",
		"--device cpu --precision tf32":     "use --device cuda",
		"--precision tf32":                  "has compute capability 7.5",
		"--device cpu,cuda --kernels cudnn": "does not start",
	} {
		u.run(2, briefly(u, flags)...).says(remedy)
	}
	run := u.run(0, briefly(u, "")...).says("stood in for cuDNN").runs()[0]
	if run.Config.Kernels != "builtin" || !hasFinding(run, "cudnn-failed") {
		t.Errorf("%s kernels, with %v", run.Config.Kernels, run.Findings)
	}
	u.run(0, "doctor").says("does not start")
}

func TestWithoutCuDNNAFindingSaysHowToGetIt(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t, emulator.Env(t, 1, withoutPython)...)
	if !strings.Contains(u.run(0, "doctor").stdout, "not found, so a GPU runs") {
		t.Skip("this machine has cuDNN on the loader's path")
	}
	u.run(2, briefly(u, "--kernels cudnn")...).says("pip install", "nvidia-cudnn-cu12")
	runs := u.run(0, briefly(u, "--kernels auto,builtin")...).runs()
	if !hasFinding(runs[0], "no-cudnn") || hasFinding(runs[1], "no-cudnn") {
		t.Errorf("the findings are %v, and with builtin %v", runs[0].Findings, runs[1].Findings)
	}
}
