package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/limits"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/terminal"
	"gpubench-tui/internal/test/testenv"
)

func TestConsoleTrainsOnEnter(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	c := u.open(smallTerminal)
	c.shows(`Model ‹ mnist ›`, `\[ \] cuda `, `\[x\] cpu`, `1,199,882 parameters`, `60,000 training`, `▀▀▀`,
		`\$ gpubench-tui run mnist --duration 60s`)
	c.press("enter").shows(`A cpu .* training`, `No GPU: \w+`, drawnLoss, drawnThroughput, anyBraille,
		`CPU ─+ \d+%`, `Memory ─+ [\d.]+ MiB`, `Cores`, `step [\d.]+ m?s`, `\d:\d\d left`)

	c.press("space").shows(`paused`, `space resume`)
	c.check(c.Resize(120, 40))
	c.shows(`Accuracy ─+ A \d`)
	c.press("space").shows(`A cpu .* training ━*╸?─`)
	c.press("s").shows(`Result`, `stopped`, `Throughput [\d,.]+ samples/s`)
	c.press("q").exits(0)
	c.shows(`mnist · train · .* stopped`, `Throughput [\d,.]+ samples/s`)
	u.keptOneStoppedRun()
}

func TestConsoleChartsTheGPU(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t, emulator.Env(t, 1, "GPUBENCH_EMULATED_NVML_UTILIZATION=77", "GPUBENCH_EMULATED_NVML_POWER_MW=58000",
		"GPUBENCH_EMULATED_NVML_POWER_LIMIT_MW=70000", "GPUBENCH_EMULATED_NVML_TEMPERATURE=61")...)
	c := u.open(smallTerminal, "--batch", "8", "--no-eval", "--price", "3", "--currency", "€")
	c.shows(`\[x\] cuda:0 Emulated GPU`, `Price €3.00 an hour`, `batch 8, no-eval`)
	c.press("enter").shows(`A cuda:0 Emulated GPU training`, drawnLoss, drawnThroughput,
		`GPU utilization ─+ 77%`, `GPU memory ─+ [\d.]+ MiB / 16.0 GiB`, `Power ─+ 58 W / 70 W 61°C`, `€0\.\d+ so far`)
	c.press("q").exits(0)
}

func TestConsoleSurvivesGPUFailures(t *testing.T) {
	testenv.Long(t)
	for fault, cause := range map[string]string{
		"cuGraphLaunch:3:700": `CUDA error 700 .* illegal memory access`,
		"cuMemAlloc:1:2":      `out of memory; use a smaller --batch`,
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, emulator.Env(t, 1, "GPUBENCH_EMULATED_FAIL="+fault)...)
			c := u.open(smallTerminal, u.write("tiny.toml", tinyPreset), "--batch", "8", "--no-eval", "--steps", "20", "--start")
			c.shows(`A failed: .*`+cause, `enter new run`)
			failed := u.run(0, "history", "--json", "-").runs()[0]
			if !strings.Contains(prose(c.Text()), prose(*failed.Error)) {
				t.Errorf("the screen lacks some of %q:\n%s", *failed.Error, c.Text())
			}

			if c.press("enter"); strings.Contains(fault, "700") {
				c.shows(`\[ \] cuda:0 .*\[x\] cpu`)
			} else {
				c.shows(`\[x\] cuda:0`)
				c.press("down", "down", "down", "space", "down", "space").shows(`--device cpu `)
			}
			c.press("enter").shows(`Result`, `finished`, `Device cpu`)
			c.press("v").shows(`Power ─+ n/a`)
			c.press("q").exits(0)
		})
	}
}

func TestConsoleSteersARun(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t, emulator.Env(t, 1)...)
	c := u.open(terminal.Options{Width: 140, Height: 40}, u.write("tiny.toml", tinyPreset),
		"--device", "cpu", "--threads", "1", "--pipeline", "stream", "--no-eval", "--start", "--json", "out.json")
	c.shows(drawnThroughput, `A cpu 1 thread training`, `0:01 0:59 left`)
	c.press("d").shows(`A cuda:0 Emulated GPU training`, `┊`, `A is [\d.,]+x as fast with (cpu as with cuda:0|cuda:0 as with cpu)`)
	c.press("a").shows(`flip augmentation ·`)
	c.press("i").shows(`cached input`)
	c.press("q").exits(0)

	runs, err := result.ReadFile(filepath.Join(u.home, "out.json"))
	c.check(err)
	if segments := runs[0].Segments; len(segments) != 4 || segments[3].Device != "cuda:0" || runs[0].SamplesPerSecond != nil {
		t.Errorf("got segments %+v and a speed of %v, want 4 and none", segments, runs[0].SamplesPerSecond)
	}
}

func TestConsoleShowsADeclinedMove(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t, emulator.Env(t, 1, "GPUBENCH_EMULATED_MEMORY=4000000")...)
	c := u.open(smallTerminal, "--device", "cpu", "--threads", "1", "--start")
	c.shows(drawnThroughput)
	c.press("d").shows(`Declined: this job does not fit: .* of GPU memory`, `A cpu 1 thread training`)
	c.press("q").exits(0)
}

func TestConsoleComparesOffTheClock(t *testing.T) {
	testenv.Long(t)
	if limits.Threads() < 2 {
		t.Skip("one core has no other device")
	}
	t.Parallel()
	u := newUser(t)
	c := u.open(smallTerminal, u.write("tiny.toml", tinyPreset), "--no-eval", "--start", "--json", "out.json")
	c.shows(drawnThroughput, `No GPU`)
	c.press("c").shows(`A cpu .* yielding`, `B cpu 1 thread measuring`)
	c.shows(`[AB] is [\d.]+x as fast as [AB]\. B would take .* \(projected\)`, `A cpu \d+ threads training`)
	c.press("q").exits(0)

	runs, err := result.ReadFile(filepath.Join(u.home, "out.json"))
	c.check(err)
	lane, probe := runs[0], runs[1]
	if wall := c.lasted(); lane.Seconds.Total+probe.Seconds.Total > wall.Seconds() || probe.Status != engine.Finished {
		t.Errorf("A counts %.2f s and B %.2f s (%s), in %v", lane.Seconds.Total, probe.Seconds.Total, probe.Status, wall)
	}
}

func TestConsoleForm(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t)
	u.write("models/tiny.toml", tinyPreset)
	c := u.open(smallTerminal, "--steps", "3", "--no-eval")
	c.shows(`\[x\] cpu`)
	c.press("space").shows(`Pick a .toml file`, `models/`)
	c.press("m", "right").shows(`tiny.toml`)
	c.press("enter").shows(`run ./models/tiny.toml --steps 3`, `╭ tiny ─`)

	c.press("down", "space", "nowhere", "enter").shows(`Dataset ‹ ./nowhere ›.* ! there is no dataset, folder or file .*Augmentation`)
	c.press("backspace", "end", "space", "down", "down", "1x", "enter").shows(`batch ‹ 1x ›.* ! "1x" is not a whole number`)
	c.press("backspace", "16", "enter").shows(`--batch 16 `)
	c.press("enter").shows(`Result`, `finished`, `batch 16`)
	c.press("q").exits(0)

	command := u.command("--price", "2")
	command.Dir = t.TempDir()
	c = u.attach(command, terminal.Options{Width: 200, Height: 30})
	c.shows(`run /\S+/models/tiny.toml --batch 16 --steps 3 --no-eval --price 2`)
	c.press("q").exits(0)

	c.check(os.Remove(filepath.Join(u.home, "models/tiny.toml")))
	c = u.open(smallTerminal)
	c.shows(`Model ‹ mnist ›`, `no longer works: \S*tiny.toml`)
	c.press("q").exits(0)
}

func TestConsoleHistory(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t)
	u.run(0, "run", u.write("tiny.toml", tinyPreset), "--batch", "16,32", "--steps", "20", "--no-eval", "--name", "\x1b[2J名前")
	c := u.open(terminal.Options{Width: 120, Height: 40})
	c.shows(`Setup`)
	c.press("tab", "tab").shows(`2 runs`, `\[ \] .* \\x1b\[2J名前 tiny`)
	c.press("space", "down", "space", "enter").shows(`A · batch 32 B · batch 16`, `Steady speed-up`, `Loss ─+ A [\d.]+ B [\d.]+`)

	u.write("out.md", "mine")
	c.press("e", "ctrl+u", "out.html", "tab", "enter").shows(`That file exists`)
	c.press("enter").shows(`Wrote \S+`)
	if exported, err := os.ReadFile(filepath.Join(u.home, "out.md")); !strings.Contains(string(exported), "| Steady speed-up") {
		t.Errorf("the export is %q (%v)", exported, err)
	}
	c.press("?").shows(`Keys of History`, `e Export to a file`)
	c.press("esc", "esc", "esc", "/", "preset=tiny", "enter").shows(`Saved runs with preset=tiny`)
	c.press("home", "d").shows(`Delete 1 run for good\?`)
	c.press("y").shows(`Deleted 1 run`, `1 run ╭`)
	c.press("q").exits(0)
	if left := u.run(0, "history", "--json", "-").runs(); len(left) != 1 || left[0].Config.Batch != 16 {
		t.Errorf("history has %+v", left)
	}
}

func TestConsoleChecksTheMachineButNeverBesideARun(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t)
	c := u.open(smallTerminal, u.write("tiny.toml", tinyPreset), "--duration", "5m", "--no-eval", "--start")
	c.shows(`samples/s`)
	c.press("tab", "tab", "tab").shows(`Check a machine`)
	c.press("1", "xH100", "enter", "enter").shows(`A run is under way`)
	c.press("tab", "tab", "s").shows(`Result`)
	c.press("tab", "tab", "tab", "enter").shows(`Progress`, `fail expected: It has no GPU, and was sold as 1xH100`)
	c.press("tab", "enter").shows(`A check is under way`)
	c.press("tab", "c").shows(`has been closed`)
	c.press("tab", "tab", "tab", "s").shows(`Failed on 1 item`, `e export`)
	c.press("tab", "tab", "tab").shows(`2 runs`)
	c.press("enter").shows(`Failed on 1 item`, `fail expected 0 1`)
	c.press("q").exits(0)
	c.shows(`Next: Return`)
}
