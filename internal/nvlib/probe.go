package nvlib

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// probeVariable makes any program that imports this package describe the library that it names, and exit.
const probeVariable = "GPUBENCH_PROBE_LIBRARY"

// patience is for a library of a gigabyte on a cold network disk.
const patience = 20 * time.Second

// probe loads one copy in a child process, which runs the C of child.go.
func probe(ctx context.Context, path string) (Found, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	child := exec.CommandContext(ctx, "/proc/self/exe")
	child.Env = append(os.Environ(), probeVariable+"="+path)
	var messages bytes.Buffer
	child.Stderr = &messages
	output, err := child.Output()
	// cuDNN may print to stdout too, so the answer is the last line.
	lines := strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
	if fields := strings.Split(lines[len(lines)-1], "\t"); err == nil && len(fields) == 3 {
		found := Found{Path: fields[1], cuBLASLt: fields[2]}
		if _, err = fmt.Sscan(fields[0], &found.number, &found.cudaMajor, &found.driverCUDAMajor); err == nil {
			found.Version = spell(found.number)
			return found, nil
		}
	}
	why, _, _ := strings.Cut(strings.TrimSpace(messages.String()+string(output)), "\n")
	if strings.HasPrefix(why, path+": cannot open shared object file") {
		return Found{}, ErrNotFound
	}
	return Found{}, fmt.Errorf("%s does not work: %s", path, cmp.Or(why, fmt.Sprint(err)))
}

func spell(number int) string {
	perMajor := 10000
	if number < 10000 { // NCCL before 2.9
		perMajor = 1000
	}
	return fmt.Sprintf("%d.%d.%d", number/perMajor, number%perMajor/100, number%100)
}
