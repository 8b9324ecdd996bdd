package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

// It is the build that a Mac gets, laid out as in its archive and started through a link, after the folder was moved.
func TestABuildWithoutCgoDrivesAHost(t *testing.T) {
	testenv.Exhaustive(t)
	n := newNetwork(t)
	unpacked, moved := filepath.Join(n.home, "unpacked"), filepath.Join(n.home, "my tools")
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", unpacked+"/gpubench-tui", "../../..")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	n.must(os.Rename(unpacked, moved))
	n.program = filepath.Join(n.home, "bin", "gpubench-tui")
	n.must(os.Symlink(moved+"/gpubench-tui", n.program))
	n.env = append(n.env, emulator.Env(t, 1)...) // a GPU that it must not claim to see

	const why = "this build has no cgo"
	n.run(0, "--version").says("without cgo")
	n.runTiny(2, "--device", "cuda").says(why, "--host")
	n.run(2, "check").says(why, "--host")
	n.run(0, "watch", "--once", "--json", "-").says(why, `"gpus": []`)
	if onBus, _ := filepath.Glob("/sys/bus/pci/drivers/nvidia/0*"); onBus == nil { // with a real GPU, doctor fails
		n.run(0, "doctor").says(why, "--host")
	}

	// The host has a build without cgo too, which must not be taken for the one with.
	host := n.add("t4", machineOptions{env: emulator.Env(t, 1, emulator.Card("a100")...), bare: true})
	n.must(os.Symlink(n.program, filepath.Join(host.home, "bin", "gpubench-tui")))
	n.add("installed", machineOptions{})
	companion := moved + "/gpubench-tui-linux-" + runtime.GOARCH
	n.runTiny(1, "--host", "t4").says(companion, "is missing", "linux-"+runtime.GOARCH+" archive")
	n.runTiny(0, "--host", "installed", "--steps", "1")
	for target, fault := range map[string]string{n.key: "cannot be read as a program", n.program: "is another build"} {
		n.must(os.Symlink(target, companion))
		n.runTiny(1, "--host", "t4").says(companion, fault)
		n.must(os.Remove(companion))
	}
	n.must(os.Symlink(binary, companion))

	race := n.runTiny(0, "--host", "local,t4", "--steps", "3").says("Copied gpubench-tui")
	runs := race.runs()
	if len(runs) != 2 || runs[0].Config.Device != "cpu" || len(runs[0].GPUs) != 0 || runs[1].Config.Device != "cuda:0" || runs[1].Status != engine.Finished {
		t.Fatalf("got %+v", runs)
	}
	n.write("race.json", race.stdout)
	n.run(0, "compare", "race.json").says("t4")
	n.run(0, "history").says(runs[1].ID)
	n.run(0, "doctor", "--host", "t4").says("it ran our kernels")
	n.run(7, "watch", "--host", "t4", "--", "sh", "-c", `echo "in $PWD"; exit 7`).says("in " + host.home)
	checked := n.run(0, "check", "--host", "t4", "--duration", "15s", "--path", "~/", "--json", "-").runs()[0]
	if !checked.HasPassed() || !strings.Contains(checked.Machine.GPUs[0].Name, "A100") {
		t.Errorf("got %+v", checked)
	}
	c := n.trainOn("t4")
	c.shows(`GPU utilization.* \d+%`)
	c.press("q").exits(0)
	host.goesQuiet()
}
