package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

// trainOn opens the console on a host, and waits until it draws that host's training.
func (n network) trainOn(host string, flags ...string) console {
	n.t.Helper()
	return n.train(smallTerminal, append([]string{"--host", host}, flags...)...)
}

func (u user) signal(word string, signal syscall.Signal) {
	u.t.Helper()
	pids := u.processes(word)
	if len(pids) != 1 {
		u.t.Fatalf("%d processes have %q", len(pids), word)
	}
	u.must(syscall.Kill(pids[0], signal))
}

// freeze leaves the connection open, and nobody at this end to close it.
func freeze(n network, _ machine) {
	n.signal("BatchMode", syscall.SIGSTOP)
	n.signal("--start", syscall.SIGSTOP)
}

func TestACutConnectionEndsTheHostAndKeepsTheRun(t *testing.T) {
	for name, test := range map[string]struct {
		cut   func(network, machine)
		cause string
	}{
		"ssh is killed":          {func(n network, _ machine) { n.signal("BatchMode", syscall.SIGKILL) }, "the connection was lost"},
		"the link falls silent":  {freeze, "stopped answering"},
		"the host is shut down":  {func(_ network, m machine) { m.signal("remote-lanes", syscall.SIGTERM) }, "on the host was stopped: terminated"},
		"the host has no memory": {func(_ network, m machine) { m.signal("remote-lanes", syscall.SIGKILL) }, "killed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNetwork(t)
			host := n.add("vm", machineOptions{})
			c := n.trainOn("vm", "--linger", "0")
			test.cut(n, host)
			host.goesQuiet()
			c.check(c.command.Process.Signal(syscall.SIGCONT))
			c.shows("A stopped: .*" + test.cause)
			c.press("q").exits(1)
			n.keptOneStoppedRun()
			if run := n.run(0, "history", "--json", "-").runs()[0]; !strings.Contains(*run.Error, test.cause) || run.Name != "vm" || len(run.FirstLosses) == 0 {
				t.Errorf("history has %+v", run)
			}
		})
	}
}

func TestTheNextLaneConnectsAgain(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	host := n.add("vm", machineOptions{})
	c := n.trainOn("vm", "--batch", "32,64", "--linger", "0")
	n.signal("BatchMode", syscall.SIGKILL)
	c.shows(`A vm .* stopped`, `Loss .* B \d`)
	c.check(c.command.Process.Kill())
	host.goesQuiet()
}

func TestTheConsoleSteersAHostInARace(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	host := n.add("t4", machineOptions{env: emulator.Env(t, 1)})
	c := n.trainOn("local,t4", "--name", "pc")
	c.shows(`CPU on pc`, `B t4 cuda:0 .* training .* GPU \d+%`, `Hosts differ in pipeline`)
	c.press("down").shows(`GPU utilization on t4 ─+ \d+%`)
	c.press("d").shows(`B ▸t4 cpu`)
	c.press("space").shows(`A pc .* paused .* B ▸t4 .* paused`)
	c.press("q").exits(0)
	host.goesQuiet()
	runs := n.run(0, "history", "--json", "-").runs()
	if len(runs) != 2 {
		t.Fatalf("history has %+v", runs)
	}
	for _, run := range runs {
		if run.Status != engine.Stopped || run.Error != nil || len(run.Segments) != map[string]int{"pc": 1, "t4": 2}[run.Name] {
			t.Errorf("%s is %s with %d segments: %v", run.Name, run.Status, len(run.Segments), run.Error)
		}
	}
}

func TestTheConsoleThroughSSHSavesItsRunWhenTheConnectionCloses(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	host := n.add("vm", machineOptions{})
	ssh := exec.CommandContext(t.Context(), filepath.Join(n.home, "bin", "ssh"), "-t", "vm",
		"gpubench-tui", host.write("tiny.toml", tinyPreset), "--threads", "1", "--no-eval")
	ssh.Env = n.env
	c := n.attach(ssh, smallTerminal)
	c.shows(`enter start`)
	c.press("enter").shows(drawnLoss, drawnThroughput, anyBraille)
	c.check(ssh.Process.Kill())
	host.goesQuiet()
	host.keptOneStoppedRun()
}
