package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/test/testenv"
)

// lingering is the host vm, with a temporary folder of its own, whose path is short enough for a socket.
type lingering struct {
	machine
	temporary string
}

func (n network) addLingering(client string) lingering {
	temporary, err := os.MkdirTemp("", "vm") //nolint:usetesting // a test's own folder has too long a path
	n.must(err)
	n.t.Cleanup(func() { os.RemoveAll(temporary) })
	return lingering{n.add("vm", machineOptions{env: []string{"TMPDIR=" + temporary, "CUDA_VISIBLE_DEVICES="}, client: client}), temporary}
}

// leavesNothing checks for processes and files.
func (l lingering) leavesNothing() {
	l.t.Helper()
	l.goesQuiet()
	if left, _ := filepath.Glob(l.temporary + "/*"); left != nil {
		l.t.Errorf("the host still has %q", left)
	}
}

// awaitEnd waits out a linger.
func (l lingering) awaitEnd(linger time.Duration) {
	for began := time.Now(); time.Since(began) < linger && l.processes("") != nil; {
		time.Sleep(250 * time.Millisecond)
	}
	l.goesQuiet()
}

// background is the program under way, with stdout and stderr in one stream.
type background struct {
	user
	command *exec.Cmd
	output  *bufio.Reader
	said    strings.Builder
}

func (u user) start(args ...string) *background {
	b := &background{user: u, command: u.command(append([]string{args[0], "--json", "out.json"}, args[1:]...)...)}
	output, err := b.command.StdoutPipe()
	u.must(err)
	b.command.Stderr, b.output = b.command.Stdout, bufio.NewReader(output)
	u.must(b.command.Start())
	return b
}

// await reads up to a line that holds a text.
func (b *background) await(text string) *background {
	b.t.Helper()
	for {
		line, err := b.output.ReadString('\n')
		if b.said.WriteString(line); strings.Contains(line, text) {
			return b
		} else if err != nil {
			b.t.Fatalf("it never said %q:\n%s", text, &b.said)
		}
	}
}

func (b *background) send(signal syscall.Signal) { b.must(b.command.Process.Signal(signal)) }

// ends returns the runs, and fails the test unless the program exits with this status.
func (b *background) ends(status int) []result.Run {
	b.t.Helper()
	_, _ = io.Copy(&b.said, b.output)
	if _ = b.command.Wait(); b.command.ProcessState.ExitCode() != status {
		b.t.Fatalf("it ended with %v, want status %d:\n%s", b.command.ProcessState, status, &b.said)
	}
	written, err := os.ReadFile(filepath.Join(b.home, "out.json"))
	if err != nil {
		b.t.Fatalf("%v, and it said:\n%s", err, &b.said)
	}
	return outcome{t: b.t, stdout: string(written)}.runs()
}

// startTwoLanes returns once the first is training.
func (n network) startTwoLanes(host string) *background {
	return n.start("run", n.write("tiny.toml", tinyPreset), "--host", host, "--threads", "1", "--epochs", "3", "--batch", "32,64").await(": train on")
}

// losses spells all that does not depend on time.
func losses(runs []result.Run) (all []string) {
	for _, run := range runs {
		spelled := fmt.Sprint(run.Lane, " ", run.Status, " ", run.Steps, " ", run.Samples, " ", len(run.Segments), " ", len(run.Series.Test))
		for _, epoch := range run.Epochs {
			spelled += fmt.Sprint(" ", epoch.Number, ":", *epoch.Loss, "/", *epoch.TestLoss)
		}
		for _, loss := range run.FirstLosses {
			spelled += fmt.Sprint(" ", *loss)
		}
		all = append(all, spelled)
	}
	return all
}

// disturbance keeps a console from its host for a time.
type disturbance func(n network, console *background, length time.Duration)

func killSSH(n network, console *background, _ time.Duration) {
	n.signal("BatchMode", syscall.SIGKILL)
	console.await("vm: the connection was lost").await("vm: connected again")
}

func stopConsole(_ network, console *background, length time.Duration) {
	console.send(syscall.SIGSTOP)
	time.Sleep(length)
	console.send(syscall.SIGCONT)
}

// freezeSSH leaves the connection open at the host's end.
func freezeSSH(n network, console *background, _ time.Duration) {
	n.signal("BatchMode", syscall.SIGSTOP)
	console.await("stopped answering").await("vm: connected again")
}

// outlives checks that a disturbed run is as an undisturbed one, and has its readings.
func (n network) outlives(host lingering, disturb disturbance, length time.Duration, want []string) {
	console := n.startTwoLanes("vm")
	disturb(n, console, length)
	runs := console.ends(0)
	if got := losses(runs); len(got) != 2 || !slices.Equal(got, want) {
		n.t.Errorf("got\n%q, want\n%q", got, want)
	}
	for _, run := range runs {
		readings := run.Series.Readings
		if run.Seconds.Suspended != 0 || len(readings) == 0 || readings[len(readings)-1].Seconds < run.Seconds.Train/2 {
			n.t.Errorf("lane %s has the times %+v, and %d readings", run.Lane, run.Seconds, len(readings))
		}
	}
	host.leavesNothing()
}

func TestARunOutlivesACut(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	want := losses(newNetwork(t).startTwoLanes("local").ends(0))
	for name, disturb := range map[string]disturbance{"ssh is killed": killSSH, "the link falls silent": freezeSSH, "the console is stopped": stopConsole} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNetwork(t)
			n.outlives(n.addLingering(""), disturb, 12*time.Second, want)
		})
	}
}

func TestLanesThatEndedMeanwhileAreFetchedAfterTheLinger(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	host := n.addLingering("")
	console := n.start("run", n.write("tiny.toml", tinyPreset), "--host", "vm", "--threads", "1", "--no-eval", "--duration", "1s", "--repeat", "3", "--linger", "25s")
	console.await(": train on").send(syscall.SIGSTOP)
	n.signal("BatchMode", syscall.SIGKILL)
	host.awaitEnd(25 * time.Second)
	woken := time.Now()
	console.send(syscall.SIGCONT)
	runs := console.ends(0)
	for _, run := range runs {
		if run.Status != engine.Finished || run.Seconds.Train < 1 || run.Started.After(woken.Add(-time.Second)) {
			t.Errorf("a run from %v is %s after %+v", run.Started, run.Status, run.Seconds)
		}
	}
	if len(runs) != 3 {
		t.Errorf("there are %d runs", len(runs))
	}
	host.leavesNothing()
}

// The first console is kept until the end, to show that the host recorded what it would have.
func TestANewCommandFetchesWhatEndedMeanwhile(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	const linger = 25 * time.Second
	for command, c := range map[string]struct {
		args    []string
		started string
		runs    int
	}{
		"run":   {[]string{"tiny.toml", "--threads", "1", "--duration", "2s", "--repeat", "2", "--job-size", "1M"}, ": train on", 2},
		"watch": {[]string{"--repeat", "2", "--", "sh", "-c", trainer(30, "0.1")}, "iter 3:", 2},
		"check": {[]string{"--device", "cpu", "--duration", "60s"}, "%", 1},
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			n := newNetwork(t)
			host := n.addLingering("")
			n.write("tiny.toml", tinyPreset)
			console := n.start(append([]string{command, "--host", "vm", "--price", "2", "--linger", linger.String()}, c.args...)...)
			console.await(c.started).send(syscall.SIGSTOP)
			n.signal("BatchMode", syscall.SIGKILL)
			host.awaitEnd(linger)

			fetches := func(u user) int {
				said := u.run(0, "doctor", "--host", "vm")
				return strings.Count(said.stdout+said.stderr, "vm: fetched run")
			}
			colleague := n.user
			colleague.env = append(slices.Clip(n.env), "HOME="+t.TempDir())
			if got := []int{fetches(colleague), fetches(n.user), fetches(n.user)}; !slices.Equal(got, []int{0, c.runs, 0}) {
				t.Fatalf("a colleague, the owner and the owner again fetched %v runs", got)
			}
			fetched := n.run(0, "history", "--json", "-").runs()

			console.send(syscall.SIGCONT)
			_, _ = io.Copy(&console.said, console.output)
			_ = console.command.Wait() // a loaded machine may fail a check
			own := n.run(0, "history", "--json", "-").runs()
			if len(own) != c.runs || len(fetched) != c.runs {
				t.Fatalf("history had %d runs, and then %d:\n%s", len(fetched), len(own), &console.said)
			}
			spell := func(run result.Run) string {
				spelled, err := json.Marshal([]any{
					run.ID, run.Started, run.Name, run.Group, run.Lane, run.Status, run.Config, run.Seconds, run.Steps,
					run.SamplesPerSecond, run.FirstLosses, run.Series.Training, run.Cost, run.Projection, run.Checks,
				})
				n.must(err)
				return string(spelled)
			}
			for i, run := range fetched {
				if run.Status != engine.Finished || run.Cost == nil || spell(run) != spell(own[i]) {
					t.Errorf("the host recorded\n%s\nand the console\n%s", spell(run), spell(own[i]))
				}
			}
			host.leavesNothing()
		})
	}
}

func TestAScriptOutlivesACutButNotTheLinger(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	host := n.addLingering("")
	console := n.start("watch", "--host", "vm", "--linger", "20s", "--", "sh", "-c", "setsid sleep 600 & "+trainer(999, "0.1")).await("iter 3:")
	killSSH(n, console, 0)
	console.await("iter").send(syscall.SIGSTOP)
	n.signal("BatchMode", syscall.SIGKILL)
	host.awaitEnd(20 * time.Second)
	console.send(syscall.SIGCONT)
	run, printed := console.ends(1)[0], int64(0)
	for line := range strings.Lines(console.said.String()) {
		if strings.HasPrefix(line, "iter") {
			if printed++; !strings.HasPrefix(line, fmt.Sprintf("iter %d:", printed)) {
				t.Fatalf("line %d is %q", printed, line)
			}
		}
	}
	if run.Status != engine.Stopped || !strings.Contains(*run.Error, "nothing from the console for 20") || run.Seconds.Total < 15 || run.Steps == 0 || run.Steps > printed {
		t.Errorf("it is %s after %d of %d steps in %v s: %s", run.Status, run.Steps, printed, run.Seconds.Total, *run.Error)
	}
	host.leavesNothing()
}

func TestACheckOutlivesACut(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	host := n.addLingering("")
	console := n.start("check", "--host", "vm", "--device", "cpu", "--duration", "60s").await("%")
	killSSH(n, console, 0)
	_, _ = io.Copy(&console.said, console.output)
	_ = console.command.Wait() // a loaded machine may fail an item
	if run := (outcome{t: t, stdout: n.read("out.json")}).runs()[0]; run.Status != engine.Finished || run.Seconds.Total == 0 || len(run.Checks) < 5 {
		t.Errorf("it is %s with %d items:\n%s", run.Status, len(run.Checks), &console.said)
	}
	host.leavesNothing()
}

func TestALingeringHostStopsWhenItsConsoleEnds(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		n := newNetwork(t)
		host := n.addLingering("")
		console := n.start("run", n.write("tiny.toml", tinyPreset), "--host", "vm", "--threads", "1", "--duration", "5m", "--repeat", "2").await(": train on")
		killSSH(n, console, 0)
		if console.send(signal); signal == syscall.SIGKILL {
			_ = console.command.Wait()
		} else if runs := console.ends(130); len(runs) != 1 || runs[0].Status != engine.Stopped || runs[0].Error != nil {
			t.Errorf("the runs are %+v", runs)
		}
		host.leavesNothing()
	}
}

func TestAKilledRunnerIsNotWaitedFor(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	host := n.addLingering("")
	console := n.start("run", n.write("tiny.toml", tinyPreset), "--host", "vm", "--threads", "1", "--no-eval", "--duration", "3s", "--repeat", "2").await(": train on")
	host.signal("remote-lanes", syscall.SIGKILL)
	if runs := console.ends(1); len(runs) != 2 || !strings.Contains(*runs[0].Error, "has gone") || runs[1].Status != engine.Finished {
		t.Errorf("the runs are %+v", runs)
	}
	host.leavesNothing()
}
