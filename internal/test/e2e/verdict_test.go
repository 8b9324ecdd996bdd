package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os/exec"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"gpubench-tui/internal/test/testenv"
)

// keepToOneCore confines all that a test goes on to start. A verdict needs
// seconds of work, and so these tests share one core's on any machine.
func keepToOneCore(t *testing.T) {
	runtime.LockOSThread() // children inherit from this thread, which ends with the test
	var allowed, one unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	for core := 0; one.Count() == 0; core++ {
		if allowed.IsSet(core) {
			one.Set(core)
		}
	}
	if err := unix.SchedSetaffinity(0, &one); err != nil {
		t.Fatal(err)
	}
}

func TestDecodingLargeImagesForATinyModelIsInputBound(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t)
	keepToOneCore(t)
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 900, 900))); err != nil {
		t.Fatal(err)
	}
	for i := range 10 {
		u.write(fmt.Sprintf("photos/%d/%d.png", i%2, i), picture.String())
	}
	runs := u.run(0, "run", u.write("tiny.toml", tinyPreset), "--data", "photos", "--batch", "4", "--threads", "1",
		"--pipeline", "stream,cached", "--duration", "1.5s", "--no-eval", "--json", "-").says("x with `--pipeline cached`", "too-short").runs()
	if !hasFinding(runs[0], "input-bound") || runs[1].Speed() < 2*runs[0].Speed() {
		t.Errorf("the stream has %v, at %v samples/s against %v", runs[0].Findings, runs[0].Speed(), runs[1].Speed())
	}
}

func TestABusyLoopOnEveryCoreStarvesARun(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	keepToOneCore(t)
	for range 2 {
		loop := exec.CommandContext(t.Context(), "sh", "-c", "while kill -0 $PPID; do :; done")
		if err := loop.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = loop.Wait() }) // the context has killed it
	}
	u := newUser(t)
	run := u.run(0, "run", u.write("tiny.toml", tinyPreset), "--duration", "2.7s", "--no-eval", "--json", "-").runs()[0]
	if !hasFinding(run, "cpu-starved") || hasFinding(run, "compute-bound") {
		t.Errorf("the findings are %v", run.Findings)
	}
	if !run.Data.Images || run.Data.NeedsDecoding { // MNIST is held as pixels
		t.Errorf("the data is %+v", run.Data)
	}
}

func TestARunOnAHotGPUAmongIdleOnes(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := withNVML(t, 4, "CLOCK_REASONS=0,0x20,0")
	keepToOneCore(t)
	run := u.run(0, "run", u.write("tiny.toml", tinyPreset), "--device", "cuda:1", "--batch", "2", "--duration", "2.7s", "--no-eval", "--json", "-").
		says("Heat slowed GPU 1", "1 of 4 GPUs used").runs()[0]
	if hasFinding(run, "shared") || *run.GPUs[1].MeanOtherProcesses != 0 {
		t.Errorf("the run took itself for a tenant: %v", run.Findings)
	}
}
