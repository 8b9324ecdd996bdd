package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"gpubench-tui/internal/test/testenv"
)

func TestARunOutlivesASharedConnectionThatHangs(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	host := n.addLingering("ControlPath master") // relative, since the home has too long a path for a socket
	master := exec.CommandContext(t.Context(), filepath.Join(n.home, "bin", "ssh"), "-M", "-N", "vm")
	master.Dir, master.Env = n.home, n.env
	n.must(master.Start())
	t.Cleanup(func() { _ = master.Wait() })
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(n.home, "master")); err == nil {
			break
		} else if time.Since(began) > time.Minute {
			t.Fatal(err)
		}
	}

	console := n.start("run", n.write("tiny.toml", tinyPreset), "--host", "vm", "--threads", "1", "--no-eval", "--duration", "3s", "--linger", "1m")
	console.await(": train on")
	n.must(master.Process.Signal(syscall.SIGSTOP))
	console.await("vm: connected again").ends(0)
	host.leavesNothing()
}
