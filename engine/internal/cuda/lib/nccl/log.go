package nccl

/*
#include <stdio.h>
#include <stdlib.h>

static void log_to_stderr(void) { stdout = stderr; }

// C's setenv, unlike Go's, does not reach the programs that this one starts.
static void log_warnings_to(int descriptor) {
	FILE *file = fdopen(descriptor, "a");
	if (!file) return;
	setvbuf(file, NULL, _IONBF, 0);
	stdout = file;
	setenv("NCCL_DEBUG", "WARN", 1);
}
*/
import "C"

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"gpubench-tui/internal/text"
)

var (
	logFile  *os.File     // holds NCCL's warnings, or is nil if the user has asked for the log
	logTaken atomic.Int64 // how much of it has been read
)

// divertLog keeps NCCL's log out of the program's output, and must come before NCCL is loaded. A log that the
// user has asked for goes to NCCL_DEBUG_FILE or else to stderr. Otherwise warnings are kept, for errors to quote.
//
// It replaces C's stdout, which Go does not use. Setting NCCL_DEBUG_FILE would not be enough,
// since older releases print their version with printf whenever NCCL_DEBUG is set.
func divertLog() {
	C.log_to_stderr()
	if os.Getenv("NCCL_DEBUG") != "" || os.Getenv("NCCL_DEBUG_FILE") != "" {
		return
	}
	if descriptor, err := unix.MemfdCreate("nccl.log", unix.MFD_CLOEXEC); err == nil { // errors can do without a quotation
		logFile = os.NewFile(uintptr(descriptor), "nccl.log")
		C.log_warnings_to(C.int(descriptor))
	}
}

var warningLine = regexp.MustCompile(`NCCL (?:WARN|ERROR) +(.+)`)

// newWarnings quotes the last few warnings since it was last called, for the end of an error's cause.
func newWarnings() string {
	const tailBytes, most = 4096, 3
	info, err := logFile.Stat()
	if err != nil {
		return ""
	}
	start := max(logTaken.Swap(info.Size()), info.Size()-tailBytes)
	tail := make([]byte, max(0, info.Size()-start))
	read, _ := logFile.ReadAt(tail, start) // a part will do
	var warnings []string
	for _, match := range warningLine.FindAllStringSubmatch(string(tail[:read]), -1) {
		if warning := `"` + text.Safe(strings.TrimSpace(match[1])) + `"`; !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	if len(warnings) == 0 {
		return ""
	}
	return ", after it logged " + strings.Join(warnings[max(0, len(warnings)-most):], " and ")
}
