package e2e

import (
	"bytes"
	"image/color"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"

	"gpubench-tui/engine"
	"gpubench-tui/internal/test/terminal"
	"gpubench-tui/internal/test/testenv"
)

// train opens the console on a light run of a minute, and waits for its first charts.
func (u user) train(options terminal.Options, args ...string) console {
	u.t.Helper()
	c := u.open(options, append(args, u.write("tiny.toml", tinyPreset), "--threads", "1", "--no-eval", "--start")...)
	c.shows(`Loss [─-]+ A \d`)
	return c
}

func (u user) keptOneStoppedRun() {
	u.t.Helper()
	if runs := u.run(0, "history", "--json", "-").runs(); len(runs) != 1 || runs[0].Status != engine.Stopped || runs[0].Steps == 0 {
		u.t.Errorf("history has %+v, want one stopped run", runs)
	}
}

func TestConsoleRestoresTheTerminal(t *testing.T) {
	testenv.Long(t)
	for name, signal := range map[string]syscall.Signal{"ctrl+c": 0, "INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			c := u.train(smallTerminal)
			if signal == 0 {
				c.press(name).exits(0)
			} else {
				c.check(c.command.Process.Signal(signal))
				c.exits(128 + int(signal))
			}
			u.keptOneStoppedRun()
		})
	}
}

func TestConsoleOutlivesItsTerminal(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t)
	c := u.train(smallTerminal)
	c.check(c.HangUp())
	if ending := c.Wait(); ending.ExitCode() != 128+int(syscall.SIGHUP) {
		t.Errorf("it ended with %v", ending.ProcessState)
	}
	u.keptOneStoppedRun()
}

func TestConsoleEndsWithItsTerminalThoughHangUpsAreIgnored(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t)
	command := u.command(u.write("tiny.toml", tinyPreset), "--threads", "1", "--no-eval", "--start")
	command.Path, command.Args = "/bin/sh", append([]string{"sh", "-c", `trap '' HUP; exec "$@"`, "sh"}, command.Args...)
	c := u.attach(command, smallTerminal)
	c.shows(drawnLoss)
	c.check(c.HangUp())
	c.Wait()
	u.keptOneStoppedRun()
}

func TestConsoleLeavesAStalledTerminal(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t)
	c := u.train(smallTerminal)
	c.check(c.Stall())
	c.check(c.command.Process.Signal(syscall.SIGTERM))
	if ending := c.Wait(); ending.ExitCode() != 128+int(syscall.SIGTERM) || !ending.Cooked {
		t.Errorf("it ended with %v, cooked %v", ending.ProcessState, ending.Cooked)
	}
	u.keptOneStoppedRun()
}

func TestConsoleNeedsATerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run(2).says("needs a terminal", "ssh", "gpubench-tui run mnist")

	c := u.open(terminal.Options{}, "sensor")
	c.exits(2)
	c.shows(`size of 0x0`, `run sensor`)

	var piped bytes.Buffer
	command := u.command()
	command.Stdout = &piped
	c = u.attach(command, smallTerminal)
	c.exits(2)
	c.shows(`its output is not one`)
	if piped.Len() > 0 {
		t.Errorf("the pipe got %q", &piped)
	}
}

// inks returns the colours on the screen.
func (c console) inks() (inks []color.Color) {
	c.Look(func(screen *vt.Emulator) {
		for y := range screen.Height() {
			for x := range screen.Width() {
				style := screen.CellAt(x, y).Style
				inks = append(inks, style.Fg, style.Bg)
			}
		}
	})
	return slices.DeleteFunc(inks, func(ink color.Color) bool { return ink == nil })
}

func TestConsoleSuitsTheTerminal(t *testing.T) {
	testenv.Long(t)
	isBasic := func(ink color.Color) bool { _, basic := ink.(ansi.BasicColor); return basic }
	for _, test := range []struct {
		env, flag     string
		ascii, colors bool
	}{
		{env: "NO_COLOR=yes"},
		{env: "TERM=screen", flag: "--ascii", ascii: true, colors: true},
		{env: "TERM=linux", ascii: true, colors: true},
	} {
		t.Run(test.env, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.env = append(u.env, test.env)
			c := u.train(smallTerminal, strings.Fields(test.flag)...)
			if ascii := !strings.ContainsFunc(c.Text(), func(r rune) bool { return r > unicode.MaxASCII }); ascii != test.ascii {
				t.Errorf("ASCII is %v:\n%s", ascii, c.Text())
			}
			inks := c.inks()
			if colors := len(inks) > 0; colors != test.colors || test.env == "TERM=linux" && !slices.ContainsFunc(inks, isBasic) {
				t.Errorf("the colours are %v", inks)
			}
			c.press("q").exits(0)
		})
	}
}
