package tui

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/term"

	"gpubench-tui/internal/platform"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
)

// patience is how long a terminal gets to take the console's last output.
const patience = 700 * time.Millisecond

// useTerminal suits the theme to the terminal, or says why there is nowhere to draw. Its error wraps ErrNoTerminal.
func useTerminal(ascii bool) error {
	width, height, err := term.GetSize(os.Stdout.Fd())
	switch {
	case err != nil:
		return fmt.Errorf("%w, and its output is not one (with ssh, add -t)", ErrNoTerminal)
	case !term.IsTerminal(os.Stdin.Fd()):
		return fmt.Errorf("%w, and its input is not one", ErrNoTerminal)
	case width == 0 || height == 0:
		return fmt.Errorf("%w, and this one has a size of %dx%d", ErrNoTerminal, width, height)
	case os.Getenv("TERM") == "dumb":
		return fmt.Errorf("%w that can move its cursor, and TERM is dumb", ErrNoTerminal)
	}
	colors := max(colorprofile.Env(os.Environ()), colorprofile.ASCII)
	if os.Getenv("NO_COLOR") != "" {
		colors = colorprofile.ASCII
	}
	theme.Use(theme.Terminal{ASCII: ascii || needsASCII(os.Getenv), Colors: colors})
	return nil
}

// needsASCII is true on the Linux console, whose fonts have no braille, and
// where the locale names an encoding other than UTF-8. A locale that names
// none, as in most containers, says nothing of the terminal.
func needsASCII(getenv func(string) string) bool {
	locale, _, _ := strings.Cut(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")), "@")
	_, encoding, named := strings.Cut(strings.ToLower(locale), ".")
	return getenv("TERM") == "linux" || named && encoding != "utf-8" && encoding != "utf8"
}

// display runs a shell on the terminal, until it quits or the context ends. If
// the terminal has stopped reading, it returns while the shell still lives, so
// whatever the caller then needs of a screen must be behind a lock.
func display(ctx context.Context, root *shell.Model) error {
	modes, err := term.GetState(os.Stdin.Fd())
	if err != nil {
		return err
	}
	program := tea.NewProgram(root,
		tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithColorProfile(theme.Current.Colors), tea.WithFPS(30))
	ended := make(chan error, 1)
	go func() {
		_, err := program.Run()
		ended <- err
	}()

	select {
	case err := <-ended:
		if ctx.Err() != nil {
			return nil //nolint:nilerr // the context's end is no failure, nor is the loss of the terminal that caused it
		}
		return err
	case <-ctx.Done():
	}
	for range 2 {
		select {
		case <-ended:
			return nil
		case <-time.After(patience):
			// Dropping the frames that wait makes room for the sequences that restore the screen.
			_ = platform.DropOutput(os.Stdout)
		}
	}
	_ = term.Restore(os.Stdin.Fd(), modes) // the terminal may be gone
	return nil
}
