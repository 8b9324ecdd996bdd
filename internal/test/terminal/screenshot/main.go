// Screenshot runs a command on an emulated terminal, and saves pictures of its screen.
//
//	screenshot -font FILE -bold FILE -steps "enter 20s c 8s shot.png q" COMMAND...
//
// A step is a time to wait, the name of a picture to save, or a key.
package main

import (
	"errors"
	"flag"
	"image/png"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/charmbracelet/x/vt"

	"gpubench-tui/internal/outfile"
	"gpubench-tui/internal/test/terminal"
)

func main() {
	width, height := flag.Int("width", 120, "in columns"), flag.Int("height", 36, "in rows")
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
	for step := range strings.FieldsSeq(*steps) {
		if err := take(step, t, brush); err != nil {
			log.Fatal(errors.Join(err, command.Process.Kill()))
		}
	}
	if ending := t.Wait(); !ending.Success() {
		log.Fatalf("the command ended with %v:\n%s", ending.ProcessState, strings.TrimSpace(t.Text()))
	}
}

func take(step string, t *terminal.Terminal, brush painter) error {
	if wait, err := time.ParseDuration(step); err == nil {
		time.Sleep(wait)
		return nil
	}
	if !strings.HasSuffix(step, ".png") {
		return t.Press(step)
	}
	t.Look(func(screen *vt.Emulator) { brush.paint(screen) })
	return outfile.Write(step, func(to io.Writer) error { return png.Encode(to, brush.picture) })
}
