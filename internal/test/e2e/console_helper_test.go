package e2e

import (
	"image/color"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"gpubench-tui/internal/test/terminal"
)

// console is the program on a pseudo-terminal.
type console struct {
	*terminal.Terminal
	t       testing.TB
	command *exec.Cmd
	started time.Time
}

var smallTerminal = terminal.Options{Width: 80, Height: 24, Background: color.Black}

func (u user) open(options terminal.Options, args ...string) console {
	u.t.Helper()
	return u.attach(u.command(args...), options)
}

func (u user) attach(command *exec.Cmd, options terminal.Options) console {
	u.t.Helper()
	started := time.Now()
	screen, err := terminal.Start(command, options)
	if err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() {
		if command.ProcessState == nil { // the test's context has killed it
			screen.Wait()
		}
	})
	return console{screen, u.t, command, started}
}

func (c console) lasted() time.Duration { return time.Since(c.started) }

func (c console) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c console) press(keys ...string) console {
	c.t.Helper()
	c.check(c.Press(keys...))
	return c
}

// prose joins the lines of a screen without their frames, so that a sentence is found however it was wrapped.
func prose(screen string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(screen, "│", " ")), " ")
}

// shows waits until the screen's prose matches all the patterns at once.
func (c console) shows(patterns ...string) {
	c.t.Helper()
	deadline := time.Now().Add(30 * time.Second)
	for {
		screen, missing := c.Text(), ""
		for _, pattern := range patterns {
			if !regexp.MustCompile(pattern).MatchString(prose(screen)) {
				missing = pattern
			}
		}
		if missing == "" {
			return
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("the screen never showed %q:\n%s", missing, screen)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// exits waits for an exit status, and for a terminal that is as it was found.
func (c console) exits(status int) {
	c.t.Helper()
	ending := c.Wait()
	if ending.ExitCode() != status || !ending.Cooked || !ending.Restored {
		c.t.Fatalf("want status %d and a restored terminal; got %v, cooked %v, restored %v:\n%s",
			status, ending.ProcessState, ending.Cooked, ending.Restored, c.Text())
	}
}

// What a chart shows once it has something to draw.
const (
	drawnLoss       = `Loss ─+ A \d`
	drawnThroughput = `Throughput ─+ A \d`
	anyBraille      = `[⠁-⣿]`
)
