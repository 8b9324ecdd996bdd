package e2e

import (
	"bufio"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gpubench-tui/internal/result"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

func itemOf(run result.Run, name string) result.Check {
	return run.Checks[slices.IndexFunc(run.Checks, func(c result.Check) bool { return c.Name == name })]
}

func TestCheckOfAMachineWithNoGPU(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	checked := u.run(1, "check", "--duration", "8s", "--expect", "1xH100", "--price", "2", "--json", "-", "--output", "refund.md")
	run := checked.runs()[0]
	var names []string
	for _, item := range run.Checks {
		names = append(names, item.Name+" "+item.Unit)
	}
	const want = "expected GPUs, disk-space bytes, cpu-cores cores, cpu-matmul GFLOP/s, ram-bandwidth GB/s, disk-read MB/s, shm bytes, jpeg images/s"
	if got := strings.Join(names, ", "); got != want || run.Config.Mode != "check" || *run.Passed || run.Status != "finished" {
		t.Errorf("the %s run, which passed: %v, has %s", run.Status, *run.Passed, got)
	}
	if got, want := *run.Cost.PerTeraFLOPsHour, 2/(*itemOf(run, "cpu-matmul").Value/1000); got != want {
		t.Errorf("a TFLOP/s costs %v an hour, want %v", got, want)
	}
	lines := strings.Split(strings.TrimSpace(checked.stderr), "\n")
	if last := lines[len(lines)-1]; !strings.HasPrefix(last, "Failed on 1 item") || !strings.Contains(last, "It has no GPU, and was sold as 1xH100. Next: Return") {
		t.Errorf("the last line is %q", last)
	}
	if markdown := u.read("refund.md"); !strings.Contains(markdown, "| **fail** | expected | 0 | 1 | --expect 1xH100 |") {
		t.Errorf("the report is:\n%s", markdown)
	}
	u.run(0, "history").says("check", "failed")
	u.run(0, "compare", "last", "--format", "csv").says(",false,expected,,0,GPUs,1,")
}

func TestCheckRefusesBadInput(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for flags, remedy := range map[string]string{
		"--expect ??": "as in 8xH100", "--device tpu": "cpu for none", "--device cuda": "no NVIDIA driver", "--duration 2h": "from 1s to 1h",
		"--path nowhere": "name the folder", "--output report.pdf": "does not write", "--host a,b --price 2": "say whose it is",
	} {
		u.run(2, append([]string{"check"}, strings.Fields(flags)...)...).says(remedy)
	}
	u.run(0, "history").says("No runs")
}

func TestACheckThatIsStoppedOrKilledLeavesNoFile(t *testing.T) {
	testenv.Exhaustive(t)
	t.Parallel()
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		u := newUser(t)
		folder := filepath.Join(u.home, "disk")
		u.must(os.Mkdir(folder, 0o700))
		command := u.command("check", "--path", folder)
		progress, err := command.StderrPipe()
		u.must(err)
		u.must(command.Start())
		_, err = bufio.NewReader(progress).ReadString('\n') // the first line comes after 5 s, about when the disk is measured
		u.must(err)
		u.must(command.Process.Signal(signal))
		_ = command.Wait() // the status is checked below
		if left, _ := os.ReadDir(folder); command.ProcessState.ExitCode() != status || len(left) > 0 {
			t.Errorf("after %v the status is %d, and %v is left", signal, command.ProcessState.ExitCode(), left)
		}
		if signal == syscall.SIGINT {
			run := u.run(0, "history", "--json", "-").runs()[0]
			if run.Status != "stopped" || *run.Passed || itemOf(run, "cpu-cores").Value == nil || itemOf(run, "jpeg").Status != result.Skipped {
				t.Errorf("history has %+v", run)
			}
		}
	}
}

func TestCheckAndDoctorOnSeveralHosts(t *testing.T) {
	testenv.Exhaustive(t)
	t.Parallel()
	n := newNetwork(t)
	n.add("capped", machineOptions{env: emulator.Env(t, 1, emulator.Card("a100", "NVML_POWER_LIMIT_MW=200000")...)})
	n.add("plain", machineOptions{})
	checked := n.run(1, "check", "--host", "capped,plain", "--duration", "15s", "--path", "~/", "--json", "-")
	runs := checked.says("1 of 2 machines passed. Failed: A (capped).", "fail 200 W", "is the same machine").runs()
	if *runs[0].Passed || !*runs[1].Passed || runs[0].Group != runs[1].Group || runs[0].Machine.GPUs[0].Name != "NVIDIA A100-SXM4-80GB" {
		t.Errorf("got %+v", runs)
	}
	n.run(0, "doctor", "--host", "capped,plain", "--json", "-").says("capped:\n", "it ran our kernels", "plain:\n", "none found", `"hosts": [`)
}
