package remote

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/check"
	"gpubench-tui/internal/runner"
)

func TestDestinations(t *testing.T) {
	for _, good := range []string{"t4", "gpu-vm.example", "me@10.0.0.5", "first.last@corp@vm_1", "ssh://me@vm:2222", "::1", "me@[fe80::1%eth0]", "büro"} {
		if err := CheckDestination(good); err != nil {
			t.Error(err)
		}
	}
	for _, bad := range []string{"", "-v", "-oProxyCommand=id", "me@-v", "ssh://-v", "vm -p 22", "a;id", "$(id)", "`id`", "a\nb", "vm\n", "a\x1b[2J", "me@", "a'b"} {
		if CheckDestination(bad) == nil {
			t.Errorf("%q was taken", bad)
		}
	}
}

func TestHowAHostGetsTheProgram(t *testing.T) {
	const amd64, arm64 = "Linux x86_64", "Linux aarch64"
	for _, test := range []struct {
		version string
		host    survey
		want    string
	}{
		{"1+abc", survey{"system": amd64, "libc": "glibc 2.34"}, copyOver},
		{"1+abc", survey{"system": amd64, "libc": "glibc 2.100", "cached": "ours"}, useCached},
		{"1+abc", survey{"system": amd64, "libc": "glibc 2.35", "cached": "damaged"}, copyOver},
		{"1+abc", survey{"system": amd64, "libc": "glibc 2.35", "version": "gpubench-tui 1+abc"}, useInstalled},
		{"1+abc", survey{"system": amd64, "libc": "glibc 2.35", "version": "gpubench-tui 1+abcd"}, copyOver},
		{"1+dev", survey{"system": amd64, "libc": "glibc 2.35", "version": "gpubench-tui 1+dev"}, copyOver},
		{"1+abc.modified", survey{"system": amd64, "libc": "glibc 2.35", "version": "gpubench-tui 1+abc.modified"}, copyOver},
		{"1+dev", survey{"system": amd64, "libc": "glibc 2.35", "version": "gpubench-tui 1+dev", "installed": "ours"}, useInstalled},
		{"1+dev", survey{"system": arm64, "version": "gpubench-tui 1+dev"}, useInstalled},
		{"1+abc", survey{"system": arm64, "version": "gpubench-tui 0+old"}, "none for arm64 (it has gpubench-tui 0+old)"},
		{"1+abc", survey{"system": amd64, "libc": "glibc 2.35", "version": "gpubench-tui 1+abc without cgo"}, copyOver},
		{"1+abc", survey{"system": amd64, "libc": "glibc 2.4"}, "has glibc 2.4 and this program needs glibc 2.34"},
		{"1+abc", survey{"system": amd64}, "has no glibc"},
		{"1+abc", survey{"system": "Darwin arm64"}, "runs Darwin arm64"},
	} {
		p := program{version: test.version, digest: "ours", glibc: []int{2, 34}}
		if test.host["system"] == arm64 {
			p = program{version: test.version, fault: errors.New("there is none for arm64")}
		} else if test.host["system"] != amd64 {
			p = test.host.program()
		}
		got, err := p.choose(test.host)
		if got != test.want && (err == nil || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%s on %v: got %q, %v", test.version, test.host, got, err)
		}
	}
}

func TestLinesAmongChatter(t *testing.T) {
	for text, want := range map[string]string{
		`Welcome`:    "chatter",
		`{"motd":1}`: "chatter",
		`$ {"gpubench_protocol":1,"report":{"lost":"x"}}`:  "",
		`{"gpubench_protocol":1,"new":1,"report":{}}`:      "",
		`{"gpubench_protocol":2,"report":"of a new kind"}`: "speaks protocol 2",
		`{"gpubench_protocol":0,"report":{}}`:              "speaks protocol 0",
		`{"gpubench_protocol":1,"repWelcome`:               "damaged",
	} {
		got := ""
		read, _ := newLineReader(strings.NewReader(text + "\n")).next()
		if l, ours, err := parse(read); !ours {
			got = "chatter"
		} else if err != nil {
			got = err.Error()
		} else if l.Report == nil {
			got = "no report"
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q", text, got)
		}
	}
	lines := newLineReader(strings.NewReader("whole\r\ncut sho"))
	if first, err := lines.next(); string(first) != "whole" || err != nil {
		t.Errorf("the first line is %q, %v", first, err)
	}
	if second, err := lines.next(); !errors.Is(err, io.EOF) {
		t.Errorf("the second line is %q, %v", second, err)
	}
}

func TestWhatCameWhileThisProcessWasAwayIsRead(t *testing.T) {
	in, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	defer out.Close()
	c := &client{stdout: in}
	c.lines = newLineReader(c)
	_, _ = out.WriteString("the end\n")
	c.allow(-time.Minute)
	if text, err := c.read(); string(text) != "the end" {
		t.Errorf("got %q, %v", text, err)
	}
	if _, err := c.read(); !errors.Is(err, errQuiet) {
		t.Errorf("then came %v", err)
	}
}

func TestHomeIsTheHosts(t *testing.T) {
	t.Setenv("HOME", "/home/there")
	task := runner.Task{Job: engine.Job{Save: "~/w", Load: "a/~/w"}, Check: &check.Request{Path: "~/data"}}
	job := &task.Job
	job.Preset.Data.Source = "~/pets"
	if expandHome(&task); task.Check.Path != "/home/there/data" || job.Data != "/home/there/pets" || job.Save != "/home/there/w" || job.Load != "a/~/w" {
		t.Errorf("got %+v", job)
	}
}

func TestARunnerWaitsForAStrayOne(t *testing.T) {
	if os.Getenv("GPUBENCH_TEST_STRAY") != "" {
		_, _ = io.ReadAll(os.Stdin)
		return
	}
	stray := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	stray.Env = append(os.Environ(), "GPUBENCH_TEST_STRAY=1")
	stdin, err := stray.StdinPipe()
	if err = errors.Join(err, stray.Start()); err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(300*time.Millisecond, func() { stdin.Close() })
	if !isThisProgram(stray.Process.Pid) || isThisProgram(os.Getppid()) || isThisProgram(0) {
		t.Error("it cannot tell which processes are runners")
	}
	open(t.Context(), stray.Process.Pid, func(runner.Report) {}).Close()
	if isThisProgram(stray.Process.Pid) {
		t.Error("it started beside the stray one")
	}
	_ = stray.Wait()
}
