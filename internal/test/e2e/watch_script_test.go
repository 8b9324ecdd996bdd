package e2e

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/test/terminal"
	"gpubench-tui/internal/test/testenv"
)

// trainingLoop takes at least 50 ms for a step.
const trainingLoop = `for i in $(seq 20); do sleep .05; echo "iter $i: loss 0.$i, accuracy $i%" >&2; done`

func TestWatchReadsAScriptsSpeedAndLoss(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t)
	watched := u.run(0, "watch", "--json", "-", "--batch", "8", "--price", "3.6", "--job-size", "1M", "--output", "report.html",
		"--metric", `accuracy=accuracy (\d{1,3})%`, "--", "sh", "-c", trainingLoop).says("samples/s", "steps/s", "plain lines", "accuracy 20", "for 1M samples")
	run := watched.runs()[0]
	speed := number.Value(run.StepsPerSecond)
	if run.Steps != 20 || run.Samples != 160 || number.Value(run.LastLoss) != 0.2 || !(speed > 0) || run.Speed() != 8*speed ||
		*run.Projection.Seconds != 1e6/run.Speed() || run.Cost.PerMillionSamples == nil || len(run.Series.Training) == 0 {
		t.Errorf("%d steps at %v: %+v", run.Steps, speed, run.Script)
	}
	if page := u.read("report.html"); !strings.Contains(page, "<figcaption>Training loss") || !strings.Contains(page, "<figcaption>Throughput") {
		t.Error("the report lacks the script's curves")
	}
}

func TestWatchChartsAScriptBesideItsGPU(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	c := withNVML(t, 1, "POWER_MW=70000").open(terminal.Options{Width: 120, Height: 44}, "watch", "--", "sh", "-c", trainingLoop+"; read line")
	c.showing(`Loss ─+ 0.2`, `steps/s`, `GPU utilization`, `GPU memory`, `Power`, `read from plain lines +step 20`).press("i", "enter").exits(0)
	c.shows(`Last loss 0.2`)
}

func TestWatchRefusesABadPatternBeforeTheScriptStarts(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run(2, "watch", "--metric", `loss=(\d`, "--", "touch", "started").says("not valid")
	u.run(2, "watch", "--metric", `a=(\d)`, "--metric", `a=(.)`, "--", "touch", "started").says("twice")
	u.run(2, "watch", "--batch", "8").says("give one after --")
	if _, err := os.Stat(filepath.Join(u.home, "started")); err == nil {
		t.Error("the script ran")
	}
}

func TestWatchRelaysEveryByteInOrder(t *testing.T) {
	t.Parallel()
	u, noise := newUser(t), make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	const script = `test -p /dev/stdout && cat noise; printf a >&2; printf b; printf "c$PYTHONUNBUFFERED" >&2`
	u.write("noise", string(noise))
	command := u.command("watch", "--", "sh", "-c", script)
	command.Env = slices.DeleteFunc(slices.Clone(command.Env), func(setting string) bool { return strings.HasPrefix(setting, "PYTHONUNBUFFERED=") })
	if both, err := command.CombinedOutput(); err != nil || !bytes.HasPrefix(both, append(noise, "abc1\n"...)) {
		t.Errorf("%v, with %d bytes", err, len(both))
	}
	newUser(t, "PYTHONUNBUFFERED=").run(0, "watch", "--", "sh", "-c", `echo "[${PYTHONUNBUFFERED-unset}]"`).says("[]")
}

// redirected runs a line of sh, in which $0 is the binary.
func (u user) redirected(line string) {
	command := exec.Command("sh", "-c", line, binary)
	command.Dir, command.Env = u.home, u.env
	u.must(command.Run())
}

func TestWatchReadsAFileBehindTheScript(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("train.sh", `test -f /dev/stdout && echo "step 1 loss 0.5"; echo "step 2 loss 0.25"; echo problem >&2`)
	u.redirected(`exec "$0" watch --repeat 2 --json runs.json -- sh train.sh >log 2>errors`)
	if log := u.read("log"); log != strings.Repeat("step 1 loss 0.5\nstep 2 loss 0.25\n", 2) || !strings.HasPrefix(u.read("errors"), "problem\nproblem\n") {
		t.Errorf("the log has %q", log)
	}
	if runs := u.read("runs.json"); strings.Count(runs, `"last_loss": 0.25`) != 2 || strings.Contains(runs, `"steps": 4`) {
		t.Errorf("each repeat should have two steps of its own:\n%s", runs)
	}
	u.write("train.sh", `kill -9 $PPID; while kill -0 $PPID 2>/dev/null; do sleep .05; done; echo "still here"; echo >&3`)
	u.redirected(`{ "$0" watch -- sh train.sh 3>&1 >log & wait; } | cat`)
	if log := u.read("log"); log != "still here\n" {
		t.Errorf("once the watch was killed, the log got %q", log)
	}
}

func TestWatchDoesNotReadAnotherJobInTheSameLog(t *testing.T) {
	t.Parallel()
	const other = `{ until test -e began; do sleep .05; done; echo "step 900 loss 7"; touch printed; }`
	const watch = `"$0" watch --json runs.json -- sh -c 'echo "step 1 loss 0.5"; touch began; until test -e printed; do sleep .05; done'`
	for _, line := range []string{"exec >log; " + other + " & " + watch + "; wait", other + " >>log & exec " + watch + " >>log"} {
		u := newUser(t)
		if u.redirected(line); !strings.Contains(u.read("runs.json"), `"last_loss": 0.5`) {
			t.Errorf("%s gave\n%s", line, u.read("runs.json"))
		}
	}
}

func TestWatchLeavesATerminalOneWithoutItsView(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	command := exec.Command("sh", "-c", `"$0" watch -- sh -c 'test -t 1 || echo piped >&2; stty size <&2 >&2' >/dev/null`, binary)
	command.Env = u.env
	c := u.attach(command, smallTerminal)
	c.exits(0)
	c.shows(`piped 24 80`)
}

func TestWatchLetsAScriptFindThatItsReaderLeft(t *testing.T) {
	t.Parallel()
	command := newUser(t).command("watch", "--", "yes")
	stdout, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = bufio.NewReader(stdout).ReadString('\n')
	_ = stdout.Close()
	if _ = command.Wait(); command.ProcessState.ExitCode() != 141 {
		t.Errorf("%v, want SIGPIPE's status", command.ProcessState)
	}
}

func TestWatchLeavesADescendantItsOutput(t *testing.T) {
	t.Parallel()
	newUser(t).run(0, "watch", "--", "sh", "-c", `(while kill -0 $PPID 2>/dev/null; do sleep .05; done; echo "still here") &`).says("still here")
}

// BenchmarkWatchOverhead is a script's time under watch over its time alone, by its own clock: the medians of runs that take turns.
func BenchmarkWatchOverhead(b *testing.B) {
	for _, pace := range []struct{ name, lines, work string }{{"Training", "700", "400"}, {"Flood", "80000", "0"}} {
		for _, to := range []string{"Pipe", "File"} {
			b.Run(pace.name+"To"+to, func(b *testing.B) {
				script := []string{"bash", "-c", `began=${EPOCHREALTIME/[.,]/}
					for ((i = 0; i < $0; i++)); do for ((j = 0; j < $1; j++)); do :; done; echo "iter $i: loss 2.3100, time 45.00ms"; done
					echo $((${EPOCHREALTIME/[.,]/} - began)) >took`, pace.lines, pace.work}
				u := newUser(b)
				took := func(command *exec.Cmd) float64 {
					if command.Dir, command.Stdout = u.home, io.Discard; to == "File" {
						command.Path, command.Args = "/bin/sh", append([]string{"sh", "-c", `exec "$@" >log`, "sh"}, command.Args...)
					}
					ran := command.Run()
					microseconds, err := strconv.ParseFloat(strings.TrimSpace(u.read("took")), 64)
					u.must(cmp.Or(ran, err))
					return microseconds
				}
				var ratios []float64 // of many short pairs, since a machine's speed drifts by more than is looked for
				for b.Loop() {
					alone := took(exec.Command(script[0], script[1:]...))
					ratios = append(ratios, took(u.command(append([]string{"watch", "--no-history", "--"}, script...)...))/alone)
				}
				slices.Sort(ratios)
				b.ReportMetric(ratios[len(ratios)/2], "watched/alone")
				b.ReportMetric(ratios[len(ratios)/4], "lower-quartile")
				b.ReportMetric(ratios[len(ratios)*3/4], "upper-quartile")
			})
		}
	}
}
