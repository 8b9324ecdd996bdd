package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"gpubench-tui/internal/outfile"
	"gpubench-tui/internal/text"
)

// stdout keeps the first error of a write, so that no command ends well with its output lost.
var stdout = &checkedWriter{to: os.Stdout}

type checkedWriter struct {
	to  io.Writer
	err error
}

func (w *checkedWriter) Write(content []byte) (n int, err error) {
	if w.err == nil {
		n, w.err = w.to.Write(content)
	}
	return n, w.err
}

// unlessReaderLeft drops the error of a write that failed only because a reader such as head had seen enough.
func unlessReaderLeft(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

// standardOutput is the path that means stdout.
const standardOutput = "-"

// checkOutput refuses an output path that cannot be written. No path is fine.
func checkOutput(path string) error {
	if path == "" || path == standardOutput {
		return nil
	}
	return badInput(outfile.Check(path))
}

// refuseOverwrite refuses an output path that is one of the command's other files.
func refuseOverwrite(flag, output string, others ...string) error {
	target, _ := os.Stat(output)
	for _, other := range others {
		file, _ := os.Stat(other)
		if output != "" && output != standardOutput && (samePath(output, other) || os.SameFile(target, file)) {
			return badInput(fmt.Errorf("%s would overwrite %s, which this command uses too; name another file", flag, other))
		}
	}
	return nil
}

// samePath is for files that may not exist yet.
func samePath(a, b string) bool {
	first, errFirst := filepath.Abs(a)
	second, errSecond := filepath.Abs(b)
	return a == b || b != "" && errFirst == nil && errSecond == nil && first == second
}

// writeOutput writes to a path, if there is one.
func writeOutput(path string, encode func(io.Writer) error) error {
	switch path {
	case "":
		return nil
	case standardOutput:
		return encode(stdout)
	}
	return outfile.Write(path, encode)
}

func writeJSON(path string, value any) error {
	return writeOutput(path, func(to io.Writer) error {
		encoded, err := json.MarshalIndent(value, "", "  ")
		if err == nil {
			_, err = to.Write(append(text.SafeJSON(encoded), '\n'))
		}
		return err
	})
}

// forPeople returns where a summary goes: stdout, unless the JSON does.
func forPeople(jsonPath string) io.Writer {
	if jsonPath == standardOutput {
		return os.Stderr
	}
	return stdout
}
