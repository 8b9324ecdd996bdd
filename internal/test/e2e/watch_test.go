package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/terminal"
	"gpubench-tui/internal/test/testenv"
	"gpubench-tui/monitor"
)

// withNVML is a user whose emulated GPUs give scripted readings, such as "POWER_MW=58000".
func withNVML(t testing.TB, gpus int, script ...string) user {
	var settings []string
	for _, setting := range script {
		settings = append(settings, "GPUBENCH_EMULATED_NVML_"+setting)
	}
	return newUser(t, emulator.Env(t, gpus, settings...)...)
}

func hasFinding(run result.Run, kind string) bool {
	for _, finding := range run.Findings {
		if finding.Kind == kind {
			return true
		}
	}
	return false
}

// busyChild keeps one core busy, in a grandchild of ours.
var busyChild = []string{"sh", "-c", "sh -c 'while :; do :; done'; exit 9"}

func TestWatchOnceKeepsOneGPUsFaultToItself(t *testing.T) {
	t.Parallel()
	var sample monitor.Sample
	o := withNVML(t, 3, "UTILIZATION=77,!15,77", "POWER_MW=58000,,!3", "SM_ACTIVITY=40,").run(0, "watch", "--once", "--json", "-")
	if err := json.Unmarshal([]byte(o.stdout), &sample); err != nil || len(sample.GPUs) != 3 {
		t.Fatalf("%v:\n%s", err, o.stdout)
	}
	if gpus := sample.GPUs; *gpus[0].PowerWatts != 58 || gpus[1].Error == nil || gpus[2].PowerWatts != nil || *gpus[2].UtilizationPercent != 77 {
		t.Error(o.stdout)
	}
	o.says("power n/a", "fallen off the bus", "SMs 40%")
	withNVML(t, 1, "INIT=!18").run(0, "watch", "--once").says("versions differ", "RAM")
}

func TestWatchCallsABusyCoreBesideAnIdleGPUInputBound(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := withNVML(t, 1, "UTILIZATION=0/15", "POWER_MW=50000")
	keepToOneCore(t)
	o := u.run(0, append([]string{"watch", "--duration", "3s", "--price", "3600", "--name", "box", "--json", "-", "--"}, busyChild...)...)
	run := o.says("idle 85% of the time while one core was busy").runs()[0]
	if !hasFinding(run, "input-bound") || hasFinding(run, "gpus-idle") || strings.Contains(o.stderr, "GPUs") {
		t.Errorf("the findings are %v", run.Findings)
	}
	seconds := run.Seconds.Total
	if joules := run.EnergyJoules(); run.Status != engine.Stopped || *run.Cost.Run != seconds || !(joules > 49.9*seconds && joules < 50.1*seconds) {
		t.Errorf("%s after %v s, with %v J and a cost of %v", run.Status, seconds, joules, *run.Cost.Run)
	}
	u.run(0, "history").says(run.ID, "watch sh -c", "box")
}

func TestWatchLeavesStreamsAndStatusAlone(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const input = "in\r\x1b[31m\xff"
	command := u.command("watch", "--", "sh", "-c", "cat; echo problem >&2; exit 3")
	var stderr strings.Builder
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	stdout, _ := command.Output()
	if string(stdout) != input || command.ProcessState.ExitCode() != 3 ||
		!strings.HasPrefix(stderr.String(), "problem\n") || !strings.Contains(stderr.String(), "exited with status 3") {
		t.Errorf("%v with %q and\n%s", command.ProcessState, stdout, &stderr)
	}
	u.run(137, "watch", "--", "sh", "-c", "kill -9 $$").says("SIGKILL")
	u.run(0, "watch", "--no-history", "echo", "--once", "--", "x").says("--once -- x\n")
	if runs := u.run(0, "history", "--json", "-").runs(); len(runs) != 2 || runs[0].Status != engine.Failed {
		t.Errorf("history has %d runs", len(runs))
	} else {
		u.run(0, "compare", runs[0].ID, runs[1].ID).says("Total time")
	}
}

func TestWatchSeesAPeakBetweenSamples(t *testing.T) {
	t.Parallel()
	largeParent := bytes.Repeat([]byte{1}, 130<<20)
	defer runtime.KeepAlive(largeParent)
	run := newUser(t).run(0, "watch", "--json", "-", "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=100M", "count=1").runs()[0]
	if peak := number.Value(run.Host.PeakMemoryBytes) / (1 << 20); !(peak >= 100 && peak < 120) {
		t.Errorf("the peak is %v MiB", peak)
	}
}

func TestWatchRefusesBadInput(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run(2, "watch", "--", "no-such-command").says("command not found")
	u.run(2, "watch", "--", "./"+u.write("train.py", "")).says("not executable")
	u.run(2, "watch", "--", "VAR=0", "true").says("put env first")
	u.run(2, "watch", "--", "VAR=/a/b", "true").says("put env first")
	u.run(2, "watch", "--pid", "5000000").says("no process 5000000")
	u.run(2, "watch", "--pid", "5000000", "--", "true").says("not both")
	u.run(2, "watch", "--duration", "1s", "--").says("no command follows")
	u.run(2, "watch", "--once", "--", "true").says("--once")
	u.run(2, "watch", "--json", "absent/out.json", "--", "true")
}

func TestWatchPassesSignalsOn(t *testing.T) {
	t.Parallel()
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 0, syscall.SIGUSR1: 5, syscall.SIGTERM: 143} {
		command := newUser(t).command("watch", "--", "sh", "-c", "trap 'exit 0' INT; trap 'exit 5' USR1; echo ready; for i in $(seq 600); do sleep .05; done; exit 9")
		command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the test's own terminal
		stdout, _ := command.StdoutPipe()
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = bufio.NewReader(stdout).ReadString('\n')
		_ = command.Process.Signal(signal)
		if _ = command.Wait(); command.ProcessState.ExitCode() != status {
			t.Errorf("after %v: %v, want status %d", signal, command.ProcessState, status)
		}
	}
}

func TestWatchFollowsAProcessAndNeverSignalsIt(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	job := exec.CommandContext(t.Context(), "cat")
	input, _ := job.StdinPipe()
	if err := job.Start(); err != nil {
		t.Fatal(err)
	}
	pid := fmt.Sprint(job.Process.Pid)
	u := withNVML(t, 4, "UTILIZATION=0,0,95,0", "PROCESSES=none,none,"+pid+":900,none")
	run := u.run(0, "watch", "--pid", pid, "--duration", "2.5s", "--json", "-").says("1 of 4 GPUs used").runs()[0]
	if !run.GPUs[2].Used || run.Config.Preset != "cat" || hasFinding(run, "shared") {
		t.Errorf("%q has %v", run.Config.Preset, run.Findings)
	}
	u.open(smallTerminal, "watch", "--pid", pid).showing(`cat`, `4 GPUs`).press("ctrl+c").exits(0)

	following := u.open(smallTerminal, "watch", "--pid", pid).showing(`4 GPUs`)
	input.Close()
	following.exits(0)
	if err := job.Wait(); err != nil {
		t.Errorf("the process ended with %v", err)
	}
}

func (c console) showing(patterns ...string) console {
	c.t.Helper()
	c.shows(patterns...)
	return c
}

func TestWatchShowsACommandInAPane(t *testing.T) {
	t.Parallel()
	const script = `test -t 1 && stty size; printf '\033[?1049l\033[31m 1%%\r50%%\r99%%\nname? '; read name; echo "hello $name"
		trap 'echo saving' INT; while :; do sleep .05; done`
	c := withNVML(t, 1, "TEMPERATURE=61").open(smallTerminal, "watch", "--", "sh", "-c", script)
	c.showing(`61°C`, `6 76 99% name\?`).press("i").showing(`typing`).press("q", "t", "enter").showing(`hello qt`)
	c.press("esc").showing(`i input`).press("q").showing(`q again`).press("q").showing(`saving`, `waiting for the program`)
	c.press("K").exits(137)
	c.shows(`99% name\? qt hello qt saving`, `stopped`)
}

func TestConsoleHasAMachineScreen(t *testing.T) {
	t.Parallel()
	withNVML(t, 2, "TEMPERATURE=61,62").open(smallTerminal).showing(`Machine`).press("shift+tab", "shift+tab").showing(`2 GPUs`, `62°C`).press("q").exits(0)
}

// BenchmarkWatchIdle is all the CPU time of a watch of 8 GPUs, its start included: sampling, judging and drawing.
func BenchmarkWatchIdle(b *testing.B) {
	const length = 30 * time.Second
	u := withNVML(b, 8, "UTILIZATION=0/20/90/40")
	for b.Loop() {
		c := u.open(terminal.Options{Width: 160, Height: 50}, "watch", "--duration", length.String())
		time.Sleep(length)
		ending := c.Wait()
		b.ReportMetric(100*float64(ending.UserTime()+ending.SystemTime())/float64(length), "%core")
	}
}
