// Screenshot runs a command on an emulated terminal, and saves pictures or a recording of its screen.
//
//	screenshot -font FILE -bold FILE -steps "record enter 8s shot.png /done/ run.gif q" COMMAND...
//
// A step is one of these:
//
//	8s        waits that long
//	/PATTERN/ waits until the screen matches
//	NAME.png  saves a picture
//	record    starts a recording, which takes in the waits that follow
//	NAME.gif  saves that recording
//
// Any other is a key.
package main

import (
	"errors"
	"flag"
	"fmt"
	"image/gif"
	"image/png"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"gpubench-tui/internal/outfile"
	"gpubench-tui/internal/test/terminal"
)

const (
	frameTime   = 500 * time.Millisecond // the console draws no faster
	longestWait = 2 * time.Minute
)

func main() {
	width, height := flag.Int("width", 120, "in columns"), flag.Int("height", 34, "in rows")
	regular, bold := flag.String("font", "", "a monospaced font's file"), flag.String("bold", "", "its bold twin")
	light := flag.Bool("light", false, "dark text on a light background")
	steps := flag.String("steps", "", "what to do, with spaces between; the last must end the command")
	flag.Parse()
	if flag.NArg() == 0 {
		flag.Usage()
		os.Exit(2)
	}
	brush, err := newPainter(*regular, *bold, *light)
	if err != nil {
		log.Fatal(err)
	}
	command := exec.Command(flag.Arg(0), flag.Args()[1:]...)
	t, err := terminal.Start(command, terminal.Options{Width: *width, Height: *height, Background: brush.background})
	if err != nil {
		log.Fatal(err)
	}
	c := camera{terminal: t, brush: brush}
	for step := range strings.FieldsSeq(*steps) {
		if err := c.take(step); err != nil {
			log.Fatal(errors.Join(err, command.Process.Kill()))
		}
	}
	if ending := t.Wait(); !ending.Success() {
		log.Fatalf("the command ended with %v:\n%s", ending.ProcessState, strings.TrimSpace(t.Text()))
	}
}

// camera takes the steps. It paints a recording only at its end, so as not to slow the command.
type camera struct {
	terminal  *terminal.Terminal
	brush     painter
	recording bool
	frames    []frame
}

func (c *camera) take(step string) error {
	wait, err := time.ParseDuration(step)
	switch {
	case err == nil:
		for end := time.Now().Add(wait); time.Now().Before(end); {
			c.pause(min(frameTime, time.Until(end)))
		}
	case len(step) > 2 && step[0] == '/' && step[len(step)-1] == '/':
		return c.await(step[1 : len(step)-1])
	case step == "record":
		c.recording = true
	case strings.HasSuffix(step, ".gif"):
		return outfile.Write(step, func(to io.Writer) error { return gif.EncodeAll(to, animate(c.frames, c.brush)) })
	case strings.HasSuffix(step, ".png"):
		return outfile.Write(step, func(to io.Writer) error { return png.Encode(to, c.brush.paint(cellsOf(c.terminal))) })
	default:
		return c.terminal.Press(step)
	}
	return nil
}

func (c *camera) await(pattern string) error {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	for start := time.Now(); !wanted.MatchString(c.terminal.Text()); c.pause(frameTime) {
		if time.Since(start) > longestWait {
			return fmt.Errorf("the screen never showed %s:\n%s", pattern, c.terminal.Text())
		}
	}
	return nil
}

func (c *camera) pause(length time.Duration) {
	if c.recording {
		c.frames = append(c.frames, frame{cellsOf(c.terminal), length})
	}
	time.Sleep(length)
}
