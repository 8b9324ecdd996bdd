package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gpubench-tui/internal/test/testenv"
)

func TestEveryCommandFailsIfItsOutputIsLost(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer full.Close()
	u := newUser(t)
	u.write("tiny.toml", tinyPreset)
	u.published("a", "T4", 1, 100)
	for _, line := range []string{
		"--version", "--help", "run --help", "help run", "completion bash", "doctor", "data synthetic", "history", "history --json -",
		"presets", "presets tiny.toml", "presets mnist --toml", "compare a.json", "watch --once", "watch --duration 0.1s", "watch",
		"watch --json - -- true", "run tiny.toml --data synthetic --steps 1",
	} {
		var stderr strings.Builder
		command := u.command(strings.Fields(line)...)
		command.Stdout, command.Stderr = full, &stderr
		if err := command.Run(); command.ProcessState.ExitCode() != 1 || strings.Count(stderr.String(), "no space left") != 1 {
			t.Errorf("%s: %v\n%s", line, err, &stderr)
		}
	}
}

// awaitsFIFO says whether a thread of a process is waiting for the other end of a FIFO to be opened.
func awaitsFIFO(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/wchan", pid))
	for _, thread := range threads {
		if waitsIn, _ := os.ReadFile(thread); bytes.Equal(waitsIn, []byte("wait_for_partner")) || bytes.Equal(waitsIn, []byte("fifo_open")) {
			return true
		}
	}
	return false
}

func TestASignalEndsTheWaitForAnUnopenedFIFO(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	const run = "run tiny.toml --data synthetic --steps 1 "
	for _, line := range []string{
		"compare fifo.json", "compare a.json --output fifo.json", "run fifo.toml", "presets fifo.toml", "run sensor --data fifo.csv", "data fifo.csv",
		run + "--load fifo.bin", run + "--save fifo.bin", run + "--json fifo.json", "history --json fifo.json", "watch --json fifo.json -- true",
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.write("tiny.toml", tinyPreset)
			u.published("a", "T4", 1, 100)
			for _, name := range []string{"fifo.json", "fifo.toml", "fifo.csv", "fifo.bin"} {
				if err := syscall.Mkfifo(filepath.Join(u.home, name), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			command := u.command(strings.Fields(line)...)
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			// A kernel that does not say where a thread waits leaves only the clock to go by.
			for began := time.Now(); !awaitsFIFO(command.Process.Pid) && time.Since(began) < 15*time.Second; {
				time.Sleep(20 * time.Millisecond)
			}
			_ = command.Process.Signal(syscall.SIGTERM)
			defer time.AfterFunc(15*time.Second, func() { _ = command.Process.Kill() }).Stop()
			if err := command.Wait(); command.ProcessState.ExitCode() != 128+int(syscall.SIGTERM) {
				t.Errorf("it ended with %v", err)
			}
		})
	}
}
