package e2e

import (
	"bufio"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

func TestAnEpochOfMNIST(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t)
	o := u.run(0, "run", u.write("tiny.toml", tinyPreset), "--json", "-", "--name", "pc", "--price", "3.6")
	o.says("Using the CPU: ", "NVIDIA", "epoch 1", "938")
	run := o.runs()[0]
	if run.Status != engine.Finished || run.Steps != 938 || run.Data.TrainSamples != 60000 || *run.TestAccuracy < 0.9 ||
		run.Name != "pc" || run.Config.Device != "cpu" || run.Config.Pipeline != "cached" || math.Abs(*run.Cost.Run-run.Seconds.Total/1000) > 1e-12 {
		t.Errorf("%+v", run)
	}
}

// Scripts are written against these names.
func TestTheRecordHasEveryPromisedField(t *testing.T) {
	t.Parallel()
	o := newUser(t, emulator.Env(t, 1)...).run(0, "run", "--batch=2", "--steps=2", "--no-eval", "--price=1", "--json=-")
	var record any
	if err := json.Unmarshal([]byte(o.stdout), &record); err != nil {
		t.Fatal(err)
	}
	for prefix, fields := range map[string]string{
		"": "id name started version status error machine steps samples_per_second ceiling_samples_per_second " +
			"first_losses test_loss test_accuracy findings segments series",
		"config.":  "preset mode parameters device threads kernels precision batch augment pipeline seed preset_digest",
		"data.":    "source train_samples test_samples classes skipped fingerprint",
		"seconds.": "total setup train eval input_wait",
		"epochs.":  "seconds loss accuracy test_loss test_accuracy",
		"gpus.":    "uuid name used mean_utilization_percent peak_memory_bytes mean_power_watts energy_joules",
		"cost.":    "per_hour run per_million_samples",
	} {
		for field := range strings.FieldsSeq(fields) {
			value, found := record, true
			for key := range strings.SplitSeq("runs."+prefix+field, ".") {
				if list, isList := value.([]any); isList && len(list) > 0 {
					value = list[0]
				}
				object, _ := value.(map[string]any)
				value, found = object[key]
			}
			if !found {
				t.Errorf("there is no %s%s", prefix, field)
			}
		}
	}
	if run := o.runs()[0]; run.Config.Parameters != 1_199_882 || run.Config.Device != "cuda:0" || !run.GPUs[0].Used ||
		run.GPUs[0].MeanPowerWatts != nil || run.TestAccuracy != nil {
		t.Errorf("%+v", run)
	}
}

func TestListFlagsMakeLanes(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t, emulator.Env(t, 1)...)
	o := u.run(0, "run", u.write("tiny.toml", tinyPreset), "--data=synthetic", "--steps=3", "--device=CPU,cuda", "--batch=4,8", "--json=-")
	var lanes []string
	for _, run := range o.says("compute only").runs() {
		lanes = append(lanes, run.Lane+" "+run.Config.Device+" "+strings.Repeat("|", run.Config.Batch/4))
	}
	if got, want := strings.Join(lanes, ", "), "A cpu |, B cuda:0 |, C cpu ||, D cuda:0 ||"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnAbsentGPUIsAnErrorWithItsRemedy(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	for _, c := range []struct {
		env                   []string
		device, cause, remedy string
	}{
		{nil, "cuda", "NVIDIA driver", ";"},
		{emulator.Env(t, 0), "cuda", "finds no GPU", "nvidia-smi"},
		{emulator.Env(t, 1, "GPUBENCH_EMULATED_CUDA_VERSION=11040"), "cuda", "driver is too old", "525 or newer"},
		{emulator.Env(t, 1, "GPUBENCH_EMULATED_COMPUTE=37"), "cuda", "GPU is too old", "--device cpu"},
		{emulator.Env(t, 2), "cpu,cuda:2", "no such GPU", "cuda:0, cuda:1"},
	} {
		for _, command := range []string{"run", "selftest"} {
			o := newUser(t, c.env...).run(2, command, "--device", c.device, "--json", "-").says(c.cause, c.remedy)
			if o.stdout != "" {
				t.Errorf("%s printed %s", command, o.stdout)
			}
		}
	}
}

func TestACUDAErrorInMidRunFailsIt(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	for status, cause := range map[string]string{"700": "restart", "2": "--batch"} {
		u := newUser(t, emulator.Env(t, 1, "GPUBENCH_EMULATED_FAIL=cuEventRecord:100:"+status)...)
		run := u.run(1, "run", u.write("tiny.toml", tinyPreset), "--batch=4", "--json=-").says("CUDA error "+status, cause).runs()[0]
		if run.Status != engine.Failed || run.Steps == 0 || run.Error == nil {
			t.Errorf("%+v", run)
		}
		if kept := u.run(0, "history", "--json=-").runs(); len(kept) != 1 || kept[0].Status != engine.Failed {
			t.Errorf("history has %+v", kept)
		}
	}
}

func TestARepeatAfterACUDAErrorIsNoBadUsageAndNoOtherJob(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	for _, fault := range []string{"cuLaunchKernel:5:700", "cuMemAlloc:1:2"} {
		u := newUser(t, emulator.Env(t, 1, "GPUBENCH_EMULATED_FAIL="+fault)...)
		runs := u.run(1, "run", u.write("tiny.toml", tinyPreset), "--device=cuda", "--batch=8", "--steps=3", "--no-eval", "--repeat=2", "--json=-").runs()
		for _, lane := range compare.Of(runs).Lanes {
			if len(runs) != 2 || strings.Contains(lane.Label, "data") || strings.Contains(lane.Label, "pipeline") {
				t.Errorf("%s: one of %d runs is labelled %q", fault, len(runs), lane.Label)
			}
		}
	}
}

func TestAutoPassesOverAGPUThatGivesNoContext(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	const run = "run tiny.toml --data=synthetic --batch=2 --steps=1 --no-eval --repeat=2 --json=- --device="
	with := func(setting string) user {
		u := newUser(t, emulator.Env(t, 2, "GPUBENCH_EMULATED_"+setting)...)
		u.write("tiny.toml", tinyPreset)
		return u
	}
	for device, setting := range map[string]string{"auto": "FAIL=cuDevicePrimaryCtxRetain:1:46", "cuda": "TAKEN=1"} {
		if runs := with(setting).run(0, strings.Fields(run+device)...).runs(); runs[0].Config.Device != "cuda:1" || runs[1].Config.Device != "cuda:1" {
			t.Errorf("%s is %s, and then %s", device, runs[0].Config.Device, runs[1].Config.Device)
		}
	}
	with("TAKEN=1").run(2, strings.Fields(run+"cuda:0")...).says("holds the GPU")
	with("TAKEN=2").run(2, strings.Fields(run+"auto")...).says("holds the GPU")
}

func TestADivergedRunHasValidJSON(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	preset := u.write("wild.toml", strings.Replace(tinyPreset, "lr = 0.1", "lr = 1e37", 1))
	run := u.run(1, "run", preset, "--data=synthetic", "--json=-").says("diverged", "learning rate").runs()[0]
	if run.Status != engine.Diverged || run.FirstLosses[0] == nil || run.FirstLosses[run.Steps-1] != nil {
		t.Errorf("%+v", run)
	}
}

func TestBadUsageExitsWith2BeforeTraining(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("typo.toml", strings.Replace(tinyPreset, "filters", "filter", 1))
	u.write("old.json", "old")
	for args, want := range map[string]string{
		"run --batch=0":                       `"0" is not a whole number`,
		"run --threads=1,x":                   `"x" is not a whole number`,
		"run --duration=soon":                 "such as 30s",
		"run --steps=-1":                      "cannot be negative",
		"run --target-accuracy=101":           "such as 0.98",
		"run --price=nan":                     "hourly price",
		"run --frob":                          "--help",
		"run --repeat=2 --save=w":             "one run",
		"run --repeat=999 --batch=1,2":        "the limit is 1000",
		"run minst":                           "use mnist, ",
		"run typo.toml":                       `typo.toml: line 5: layer 1 (conv): unknown key "filter"`,
		"run --json=absent/r.json":            "cannot write absent/r.json",
		"run --save=absent/w":                 "cannot write absent/w",
		"run --json=old.json --data=a\x1bb":   `a\x1bb`,
		"presets typo.toml":                   "typo.toml: line 5",
		"data old.json --json=./old.json":     "--json would overwrite old.json",
		"run --load=old.json --json=old.json": "--json would overwrite old.json",
		"data absent":                         "there is no dataset",
		"data mnist --preview=absent/p.png":   "cannot write absent/p.png",
	} {
		if o := u.run(2, strings.Split(args, " ")...).says(want); o.stdout != "" || strings.ContainsRune(o.stderr, 0x1b) {
			t.Errorf("%s printed %q and %q", args, o.stdout, o.stderr)
		}
	}
	if kept, _ := os.ReadFile(filepath.Join(u.home, "old.json")); string(kept) != "old" {
		t.Errorf("a refused run left %q", kept)
	}
	if kept := u.run(0, "history", "--json=-").runs(); len(kept) > 0 {
		t.Errorf("history has %+v", kept)
	}
}

func TestSignalsSaveWhatWasMeasured(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			command := u.command("run", u.write("tiny.toml", tinyPreset), "--duration=1h", "--threads=1")
			stderr, _ := command.StderrPipe()
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			ready := func(line string) bool { return strings.Contains(line, "test accuracy") }
			if signal == syscall.SIGKILL {
				ready = func(string) bool { return len(u.run(0, "history", "--json=-").runs()) > 0 }
			}
			for lines := bufio.NewScanner(stderr); lines.Scan(); {
				if ready(lines.Text()) {
					break
				}
			}
			stderr.Close() // as when a connection drops
			_ = command.Process.Signal(signal)
			_ = command.Wait()
			if status := command.ProcessState.ExitCode(); signal != syscall.SIGKILL && status != 128+int(signal) {
				t.Errorf("the exit status is %d", status)
			}
			if kept := u.run(0, "history", "--json=-").runs(); len(kept) != 1 || kept[0].Status != engine.Stopped || kept[0].SamplesPerSecond == nil {
				t.Errorf("history has %+v", kept)
			}
		})
	}
}

func TestTheResultIsPrintedThoughHistoryCannotBeWritten(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(".local", "a file where a folder should be")
	o := u.run(0, "run", "--data=Synthetic", "--steps=1", "--batch=2").says("history")
	if !strings.Contains(o.stdout, "1,199,882 parameters") {
		t.Error(o.stdout)
	}
}

func TestPresetsAndData(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(".config/gpubench-tui/presets/mine.toml", u.run(0, "presets", "mnist", "--toml").stdout)
	u.write(".config/gpubench-tui/presets/broken.toml", "[model")
	u.run(0, "presets").says("mine ", "resnet-50", "25,557,032", "broken.toml: line 1")
	u.run(0, "presets", "mine").says("conv2", "64 x 24 x 24", "18,496", "1,199,882 parameters", "71.6 MFLOP", "of memory to train")

	var described struct {
		engine.Data
		Digest string
	}
	o := u.run(0, "data", "mnist", "--augment=full", "--preview=sheet.png", "--json=-").says("5,923")
	if err := json.Unmarshal([]byte(o.stdout), &described); err != nil || described.TestSamples != 10000 || described.Digest == "" {
		t.Errorf("%+v, %v", described, err)
	}
	if sheet, _ := os.ReadFile(filepath.Join(u.home, "sheet.png")); !strings.HasPrefix(string(sheet), "\x89PNG") {
		t.Error("there is no preview")
	}
}

func TestSelftest(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	newUser(t).run(0, "selftest", "--json=-").says(`"passed": true`, "portable", "cuda    skipped: ")
	faulty := newUser(t, emulator.Env(t, 1, "GPUBENCH_EMULATED_FAIL=cuLaunchKernel:1:700")...)
	faulty.run(1, "selftest", "--device=cuda", "--json=-").says(`"passed": false`, "FAILED conv 3x3")
}
