package e2e

import (
	"image/color"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"gpubench-tui/internal/result"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/terminal"
)

var largeTerminal = terminal.Options{Width: 120, Height: 40, Background: color.Black}

// BenchmarkConsoleFirstFrame is from the start of the process to the form, on a terminal that answers nothing.
func BenchmarkConsoleFirstFrame(b *testing.B) {
	u := newUser(b)
	var total time.Duration
	for b.Loop() {
		c := u.open(terminal.Options{Width: 120, Height: 40})
		c.shows(`Model ‹ mnist ›`)
		total += c.lasted()
		c.press("q").exits(0)
	}
	b.ReportMetric(total.Seconds()*1000/float64(b.N), "ms/frame")
}

// BenchmarkConsoleTraffic is the bytes sent in the first 20 s of training, when the axes move most.
func BenchmarkConsoleTraffic(b *testing.B) {
	traffic := func(b *testing.B, u user, screen terminal.Options, args ...string) {
		for b.Loop() {
			c := u.open(screen, append(args, "--start")...)
			c.shows(drawnLoss)
			start, before := time.Now(), c.Received()
			time.Sleep(20 * time.Second)
			b.ReportMetric(float64(c.Received()-before)/1000/time.Since(start).Seconds(), "kB/s")
			c.press("q").exits(0)
		}
	}
	b.Run("cpu", func(b *testing.B) { traffic(b, newUser(b), largeTerminal) })
	b.Run("8-GPUs-200x55-truecolor", func(b *testing.B) {
		u := newUser(b, append(emulator.Env(b, 8), "COLORTERM=truecolor")...)
		traffic(b, u, terminal.Options{Width: 200, Height: 55, Background: color.Black}, u.write("tiny.toml", tinyPreset), "--device", "cuda:all")
	})
}

// BenchmarkConsoleIdle is all the CPU time of a paused run, whose charts of the hardware go on: drawing and sampling.
func BenchmarkConsoleIdle(b *testing.B) {
	for b.Loop() {
		c := newUser(b).open(largeTerminal, "--start")
		c.shows(`0:10 0:50 left`)
		c.press("space").shows(`paused`)
		self, err := process.NewProcess(int32(c.command.Process.Pid))
		c.check(err)
		percent, err := self.Percent(15 * time.Second)
		c.check(err)
		b.ReportMetric(percent, "%core")
		c.press("q").exits(0)
	}
}

// BenchmarkConsoleCompare is from the key c to the ratio.
func BenchmarkConsoleCompare(b *testing.B) {
	for b.Loop() {
		c := newUser(b).open(largeTerminal, "--start")
		c.shows(`0:02 0:58 left`)
		start := time.Now()
		c.press("c").shows(`x as fast as [AB]`)
		b.ReportMetric(time.Since(start).Seconds(), "s/ratio")
		c.press("q").exits(0)
	}
}

// BenchmarkConsoleSlowdown is the speed of training in the console, as a share of that of run.
func BenchmarkConsoleSlowdown(b *testing.B) {
	u := newUser(b)
	job := []string{"--duration", "8s", "--no-eval", "--json", "out.json"}
	speed := func() float64 {
		runs, err := result.ReadFile(filepath.Join(u.home, "out.json"))
		if err != nil {
			b.Fatal(err)
		}
		return runs[0].Speed()
	}
	var plain, watched, stalled float64
	for b.Loop() {
		u.run(0, append([]string{"run"}, job...)...)
		plain += speed()

		c := u.open(largeTerminal, append(job, "--start")...)
		c.shows(`Result`)
		c.press("q").exits(0)
		watched += speed()

		c = u.open(largeTerminal, append(job, "--start")...)
		c.shows(`Loss`)
		c.check(c.Stall())
		time.Sleep(10 * time.Second)
		c.check(c.command.Process.Signal(syscall.SIGTERM))
		c.Wait()
		stalled += speed()
	}
	b.ReportMetric(watched/plain, "watched/run")
	b.ReportMetric(stalled/plain, "stalled/run")
}
