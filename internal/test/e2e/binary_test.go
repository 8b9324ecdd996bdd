package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gpubench-tui/internal/result"
)

// binary is the path of the program, which is built once.
var binary string

func TestMain(m *testing.M) {
	if signal.Ignored(syscall.SIGHUP) { // as under nohup, which the program would inherit; a handler is not inherited
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	folder, err := os.MkdirTemp("", "gpubench-e2e")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(folder, "gpubench-tui")
	status := 1
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "../../..").CombinedOutput(); err != nil {
		fmt.Printf("building the program: %v\n%s", err, output)
	} else {
		status = m.Run()
	}
	os.RemoveAll(folder)
	os.Exit(status)
}

// go test keeps a result until a file that the test itself looked at changes.
func TestDependsOnEverySource(t *testing.T) {
	sources := 0
	err := filepath.WalkDir("../../..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return filepath.SkipDir
		}
		if strings.HasSuffix(path, ".go") {
			sources++
		}
		return err
	})
	if err != nil || sources == 0 {
		t.Fatalf("found %d sources: %v", sources, err)
	}
}

// user is someone with an empty home, which is also their working folder, and no GPU unless env gives one.
type user struct {
	t    testing.TB
	home string
	env  []string
	// program is what they run.
	program string
}

func newUser(t testing.TB, env ...string) user {
	home := t.TempDir()
	base := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TERM=xterm-256color"}
	if len(env) == 0 {
		base = append(base, "CUDA_VISIBLE_DEVICES=") // on a machine that has a real one
	}
	return user{t: t, home: home, env: append(base, env...), program: binary}
}

func (u user) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(u.t.Context(), u.program, args...)
	command.Dir, command.Env = u.home, u.env
	return command
}

func (u user) write(name, contents string) string {
	path := filepath.Join(u.home, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(contents), 0o644)); err != nil {
		u.t.Fatal(err)
	}
	return name
}

type outcome struct {
	t              testing.TB
	stdout, stderr string
	status         int
}

// run runs the program, and fails the test unless it exits with this status.
func (u user) run(status int, args ...string) outcome {
	u.t.Helper()
	var stdout, stderr bytes.Buffer
	command := u.command(args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		u.t.Fatal(err)
	}
	o := outcome{t: u.t, stdout: stdout.String(), stderr: stderr.String(), status: command.ProcessState.ExitCode()}
	if o.status != status {
		u.t.Fatalf("%q exited with %d, want %d\n%.2000s\n%s", args, o.status, status, o.stdout, o.stderr)
	}
	return o
}

// says checks that stdout or stderr holds each of the texts.
func (o outcome) says(texts ...string) outcome {
	o.t.Helper()
	for _, want := range texts {
		if !strings.Contains(o.stdout+o.stderr, want) {
			o.t.Errorf("the output lacks %q:\n%.4000s\n%s", want, o.stdout, o.stderr)
		}
	}
	return o
}

// runs reads stdout as a result record.
func (o outcome) runs() []result.Run {
	o.t.Helper()
	var record result.Record
	if err := json.Unmarshal([]byte(o.stdout), &record); err != nil || record.Schema != 1 {
		o.t.Fatalf("stdout is not a result record (%v):\n%.2000s", err, o.stdout)
	}
	return record.Runs
}

// tinyPreset trains on MNIST in a moment, even on the emulator.
const tinyPreset = `
[model]
input = [1, 28, 28]
layers = [
  { type = "conv", filters = 4, kernel = 5, stride = 3, activation = "relu" },
  { type = "dropout", rate = 0.1 },
  { type = "dense" },
]
[data]
source = "mnist"
[train]
batch = 64
optimizer = { type = "sgd", lr = 0.1, momentum = 0.9 }
`
