package driver

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"gpubench-tui/internal/test/testenv"
)

func TestErrorsThatNeedARestartAreSticky(t *testing.T) {
	headers, _ := filepath.Glob(filepath.Join(testenv.Need(t, "GPUBENCH_CUDA", "the prefix of conda's cuda-cudart-dev"), "targets", "*", "include", "cuda.h"))
	header, err := os.ReadFile(strings.Join(headers, " "))
	if err != nil {
		t.Fatal(err)
	}
	// cuda.h says it of an assertion in other words, and not at all of an uncorrectable ECC error.
	alsoSticky := map[int]bool{214: true, 710: true}
	relaunch, documented := regexp.MustCompile(`terminated[\s*]+and[\s*]+relaunched`), 0
	for _, match := range regexp.MustCompile(`/\*\*((?:[^*]|\*[^/])*)\*/\s*(CUDA_ERROR_\w+) *= *(\d+)`).FindAllStringSubmatch(string(header), -1) {
		status, _ := strconv.Atoi(match[3])
		want, failure := relaunch.MatchString(match[1]) || alsoSticky[status], &Error{Status: status}
		if failure.Sticky() != want || strings.Contains(failure.Error(), "restart of the program") != want {
			t.Errorf("%s should be sticky: %t; its message is %q", match[2], want, failure)
		}
		if want {
			documented++
		}
	}
	if documented != 14 {
		t.Errorf("cuda.h has %d sticky errors, not 14", documented)
	}
}
