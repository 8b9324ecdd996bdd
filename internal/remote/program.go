package remote

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"gpubench-tui/internal/version"
)

// ownFile is this program, even if its path has been given to another since it started.
const ownFile = "/proc/self/exe"

// program is a build that a host can be sent.
type program struct {
	version, path string
	bytes         int64
	digest        string
	// glibc is the oldest that it runs on, as numbers.
	glibc []int
	// fault says why there is none to send, with the remedy.
	fault error
}

func unsendable(fault error) program {
	return program{version: version.String(), digest: "none", fault: fault}
}

func readProgram(path string) program {
	p := program{version: version.String(), path: path}
	if err := p.read(); err != nil {
		return unsendable(fmt.Errorf("cannot read the program, to send it to the host: %w", err))
	}
	return p
}

func (p *program) read() error {
	file, err := os.Open(p.path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if p.bytes, err = io.Copy(hash, file); err != nil {
		return err
	}
	p.digest = hex.EncodeToString(hash.Sum(nil))

	executable, err := elf.NewFile(file)
	if err != nil {
		return err
	}
	symbols, _ := executable.ImportedSymbols() // a static program has none
	for _, symbol := range symbols {
		if needed, ok := strings.CutPrefix(symbol.Version, "GLIBC_"); ok && slices.Compare(numbers(needed), p.glibc) > 0 {
			p.glibc = numbers(needed)
		}
	}
	return nil
}

func numbers(dotted string) (parts []int) {
	for part := range strings.SplitSeq(dotted, ".") {
		n, _ := strconv.Atoi(part)
		parts = append(parts, n)
	}
	return parts
}

// survey is what start.sh has said of a host, by key.
type survey map[string]string

var surveyKeys = []string{"system", "libc", "folder", "cached", "installed", "version"}

// The choices that start.sh takes.
const (
	useCached    = "cached"
	useInstalled = "installed"
	copyOver     = "copy"
)

// choose says how a host is to get the program, or what the user must install there.
func (p program) choose(host survey) (string, error) {
	obstacle := p.obstacle(host)
	sameVersion, oursRuns := host["version"] == "gpubench-tui "+p.version, obstacle == nil
	sameCode := host["installed"] == p.digest || version.NamesCommit(p.version)
	usable := sameVersion && (sameCode || !oursRuns)
	switch {
	case usable:
		return useInstalled, nil
	case obstacle != nil && host["version"] != "":
		return "", fmt.Errorf("%w (it has %s)", obstacle, host["version"])
	case obstacle != nil:
		return "", obstacle
	case host["cached"] == p.digest:
		return useCached, nil
	}
	return copyOver, nil
}

var architectures = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}

// program returns the build for the host's system.
func (host survey) program() program {
	system, machine, _ := strings.Cut(host["system"], " ")
	if architecture := architectures[machine]; system == "Linux" && architecture != "" {
		return programs[architecture]()
	}
	return unsendable(fmt.Errorf("the host runs %s, and a host needs Linux on x86_64 or aarch64; use another", host["system"]))
}

// obstacle says why a copy would not run on a host, if it would not.
func (p program) obstacle(host survey) error {
	glibc, hasGlibc := strings.CutPrefix(host["libc"], "glibc ")
	if p.glibc != nil && (!hasGlibc || slices.Compare(numbers(glibc), p.glibc) < 0) {
		has := "no glibc"
		if hasGlibc {
			has = host["libc"]
		}
		return fmt.Errorf("the host has %s and this program needs glibc %d.%d; use a newer system there, or build version %s on it with `go install .`",
			has, p.glibc[0], p.glibc[1], p.version)
	}
	return p.fault
}
