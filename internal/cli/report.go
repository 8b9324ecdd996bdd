package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/colorprofile"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/report"
)

// checkReport refuses a report's path that cannot be written, or whose ending asks for a format that we lack.
func checkReport(path string) error {
	if report.AsksForOtherFormat(path) {
		return badInput(fmt.Errorf("--output: the ending of %s names a format that this program does not write; use .txt, .md, .csv, .json or .html", path))
	}
	return checkOutput(path)
}

// writeReport writes a comparison to a path, if there is one. Without a format, the path's ending decides.
func writeReport(path, format string, c compare.Comparison) error {
	format = cmp.Or(format, report.FormatOf(path), "text")
	if path == standardOutput && format == "text" {
		return printReport(stdout, c)
	}
	return writeOutput(path, func(to io.Writer) error {
		_, err := to.Write(report.Formats[format](c))
		return err
	})
}

// printReport writes a comparison as text, which is styled if it goes to a terminal.
func printReport(to io.Writer, c compare.Comparison) error {
	to, look := styledFor(to)
	_, err := to.Write(look.Text(c))
	return err
}

// printSummary is printReport at the end of a run. With --ascii, a bar of the same width parts the labels.
func (f resultFlags) printSummary(to io.Writer, c compare.Comparison) error {
	if !f.ASCII {
		return printReport(to, c)
	}
	to, look := styledFor(to)
	_, err := to.Write(bytes.ReplaceAll(look.Text(c), []byte(strings.TrimSpace(compare.Separator)), []byte("|")))
	return err
}

// styledFor returns the look that suits a writer, and a writer that leaves out the colours if they are not wanted.
func styledFor(to io.Writer) (io.Writer, report.Look) {
	target := to
	if to == stdout {
		target = stdout.to
	}
	profile := colorprofile.Detect(target, os.Environ())
	if profile <= colorprofile.NoTTY {
		return to, report.Plain
	}
	return &colorprofile.Writer{Forward: to, Profile: profile}, report.Styled
}

// checkFiles refuses --json and --output if they cannot be written, or would replace each other or a file that is used.
func (f resultFlags) checkFiles(used ...string) error {
	if f.Output == standardOutput {
		return badInput(fmt.Errorf("--output takes a file; the summary is printed anyway, and %s compare last --format FORMAT prints the others", programName))
	}
	return cmp.Or(refuseOverwrite("--json", f.JSON, used...), refuseOverwrite("--output", f.Output, append(used, f.JSON)...), checkOutput(f.JSON), checkReport(f.Output))
}
