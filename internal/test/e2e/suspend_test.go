package e2e

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"gpubench-tui/internal/result"
	"gpubench-tui/internal/test/testenv"
)

const suspension = 2 * time.Second

// suspend runs a command in a process group of its own. Once a line of its stderr holds ready, it stops whatever
// target makes of the command's id and that line. It returns the run, and how long it all took.
func suspend(t *testing.T, command *exec.Cmd, ready string, signal syscall.Signal, target func(pid int, line string) int) (result.Run, float64) {
	var stdout bytes.Buffer
	command.Stdout, command.SysProcAttr = &stdout, &syscall.SysProcAttr{Setpgid: true}
	stderr, _ := command.StderrPipe()
	began := time.Now()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(stderr)
	for lines.Scan() {
		if strings.Contains(lines.Text(), ready) {
			break
		}
	}
	time.Sleep(300 * time.Millisecond)
	pid := target(command.Process.Pid, lines.Text())
	if err := syscall.Kill(pid, signal); err != nil {
		t.Fatal(err)
	}
	time.Sleep(suspension)
	_ = syscall.Kill(pid, syscall.SIGCONT) // it is there, being stopped
	_, _ = io.Copy(io.Discard, stderr)     // Wait reports a failure
	if err := command.Wait(); err != nil {
		t.Fatal(err)
	}
	return outcome{t: t, stdout: stdout.String()}.runs()[0], time.Since(began).Seconds()
}

func wholeGroup(pid int, _ string) int { return -pid }

// wantSuspended checks that a run's time, energy at 100 W and cost at 1 a second all leave out the suspension.
func wantSuspended(t *testing.T, run result.Run, tookSeconds float64) {
	t.Helper()
	s := run.Seconds
	if s.Suspended < suspension.Seconds()-0.6 || s.Total+s.Suspended > tookSeconds || !strings.Contains(kindsOf(run.Warnings), "suspended") {
		t.Errorf("of %v s: %+v, with the warnings %v", tookSeconds, s, run.Warnings)
	}
	if joules := *run.GPUs[0].EnergyJoules; math.Abs(joules/100-s.Total) > 0.5 || math.Abs(*run.Cost.Run-s.Total) > 1e-6 {
		t.Errorf("%v J and a cost of %v in %v s", joules, *run.Cost.Run, s.Total)
	}
}

func TestASuspendedRunIsOffTheClock(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	for signal, device := range map[syscall.Signal]string{syscall.SIGTSTP: "cpu", syscall.SIGSTOP: "cuda"} {
		t.Run(device, func(t *testing.T) {
			t.Parallel()
			u := withNVML(t, 1, "POWER_MW=100000")
			command := u.command("run", u.write("tiny.toml", tinyPreset), "--device", device,
				"--data=synthetic", "--batch=2", "--threads=1", "--duration=2s", "--no-eval", "--price=3600", "--json=-")
			run, took := suspend(t, command, "batch 2", signal, wholeGroup)
			wantSuspended(t, run, took)
			if speed := run.Segments[0].Speed; run.Seconds.Train < 2 || speed.BusySeconds > speed.Seconds+0.5 {
				t.Errorf("it trained for %v s, with %+v", run.Seconds.Train, speed)
			}
		})
	}
}

func TestAWatchLeavesOutOnlyTheTimeForWhichItsProgramWasSuspended(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	for name, target := range map[string]func(int, string) int{
		"both":  wholeGroup,
		"watch": func(pid int, _ string) int { return pid },
		"program": func(_ int, line string) int {
			pid, err := strconv.Atoi(strings.TrimPrefix(line, "ready "))
			if err != nil {
				panic(err)
			}
			return pid
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			command := withNVML(t, 1, "POWER_MW=100000").command("watch", "--price=3600", "--json=-", "--", "sh", "-c", "echo ready $$; exec sleep 4")
			run, took := suspend(t, command, "ready", syscall.SIGSTOP, target)
			if name != "watch" {
				wantSuspended(t, run, took)
			} else if run.Seconds.Suspended != 0 || run.Seconds.Total < 4 {
				t.Errorf("%+v", run.Seconds)
			}
		})
	}
}
