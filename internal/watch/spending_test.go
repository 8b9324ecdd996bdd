package watch

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"gpubench-tui/internal/result"
	"gpubench-tui/monitor"
)

// fakeThread spends the same shares of each second, and is found in its states in turn.
type fakeThread struct {
	running, queued float64
	states, wchan   string
}

type fakeProcess struct {
	pid, parent   int
	name, command string
	forked        bool
	threads       []fakeThread
	// bytesPerSecond are read from the disk.
	bytesPerSecond int
}

// writeProc writes the files of some processes as they stand after so many seconds.
func writeProc(t *testing.T, proc string, second int, all []fakeProcess) {
	write := func(path, format string, values ...any) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, fmt.Appendf(nil, format, values...), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for _, p := range all {
		folder, age := fmt.Sprintf("%s/%d", proc, p.pid), float64(second+100)
		stat := func(folder string, thread fakeThread, cores float64) {
			flags := map[bool]int{true: forkedFlag}[p.forked]
			write(folder+"/stat", "%d (%s) %c %d 0 0 0 0 %d 0 0 0 0 %.0f 0 0 0 0 0 1 0 5 0 9 0\n",
				p.pid, p.name, thread.states[second%len(thread.states)], p.parent, flags, cores*age*ticksPerSecond)
		}
		var cores float64
		for i, thread := range p.threads {
			task := fmt.Sprintf("%s/task/%d", folder, p.pid+1000*i)
			stat(task, thread, thread.running)
			write(task+"/schedstat", "%.0f %.0f %.0f\n", thread.running*age*1e9, thread.queued*age*1e9, 1+1000*thread.running*age)
			write(task+"/wchan", "%s", thread.wchan)
			cores += thread.running
		}
		stat(folder, p.threads[0], cores)
		write(folder+"/cmdline", "%s", p.command)
		write(folder+"/io", "rchar: 1\nwchar: 1\nread_bytes: %d\nwrite_bytes: 0\n", p.bytesPerSecond*(second+100))
	}
}

// watchFake looks at the processes each second, on a machine with no GPU. The first is the root.
func watchFake(t *testing.T, run result.Run, seconds, firstStep int, all ...fakeProcess) result.Run {
	proc := t.TempDir()
	writeProc(t, proc, 0, all)
	followed, err := newTree(proc, all[0].pid)
	if err != nil {
		t.Fatal(err)
	}
	run.Machine.Cores = 8
	a, m := newAccount(run, monitor.Sample{Time: time.Unix(0, 0)}, newOwnership(nil)), meter{}
	for second := 1; second <= seconds; second++ {
		writeProc(t, proc, second, all)
		program, now := followed.look(), time.Unix(int64(second), 0)
		a.spend(m.look(followed, now), program, false, second >= firstStep)
		a.add(monitor.Sample{Time: now}, program, 0)
	}
	return a.result(nil)
}

func python(pid, parent int, threads ...fakeThread) fakeProcess {
	return fakeProcess{pid: pid, parent: parent, name: "python", threads: threads}
}

func fork(name string, pid, parent int, thread fakeThread) fakeProcess {
	return fakeProcess{pid: pid, parent: parent, name: name, forked: true, threads: []fakeThread{thread}}
}

var (
	busy     = fakeThread{running: 1, states: "R"}
	idle     = fakeThread{states: "S"}
	drowsy   = fakeThread{running: 0.2, states: "S"}
	launcher = fakeProcess{pid: 5, parent: 1, name: "bash", threads: []fakeThread{idle}}
)

func shares(split *result.TimeSplit) string {
	if split == nil {
		return ""
	}
	return fmt.Sprintf("%dx %.0f/%.0f/%.0f/%.0f", split.Count, split.RunningPercent, split.QueuedPercent, split.DiskPercent, split.AsleepPercent)
}

func TestWhereTheTimeGoes(t *testing.T) {
	type all = []fakeProcess
	server := python(11, 10, idle)
	server.command = "python\x00-c\x00from multiprocessing.forkserver import main"
	inBursts := fakeThread{running: 0.3, states: "RSS"}
	for name, c := range map[string]struct {
		processes            all
		main, workers, kinds string
	}{
		"training on the CPU": {all{python(10, 5, busy, idle)}, "1x 100/0/0/0", "", ""},
		"among neighbours":    {all{python(10, 5, fakeThread{running: 0.25, queued: 0.75, states: "R"})}, "1x 25/75/0/0", "", ""},
		"in another thread":   {all{python(10, 5, idle, busy)}, "1x 100/0/0/0", "", ""},
		"threads take turns": {
			all{python(10, 5, fakeThread{running: 0.5, states: "RS"}, fakeThread{running: 0.5, states: "SR"})}, "1x 100/0/0/0", "", "",
		},
		"threads sleep together": {all{python(10, 5, inBursts, inBursts, inBursts, inBursts)}, "1x 33/0/0/67", "", "waiting"},
		"threads spin on": {
			all{python(10, 5, fakeThread{running: 0.2, states: "S", wchan: "hrtimer_nanosleep"}, busy)}, "1x 20/0/0/80", "", "waiting",
		},
		"it joins a thread": {all{python(10, 5, fakeThread{running: 0.2, states: "S", wchan: "futex_wait_queue"}, busy)}, "1x 100/0/0/0", "", ""},
		"it polls a thread": {all{python(10, 5, fakeThread{running: 0.01, states: "S", wchan: "hrtimer_nanosleep"}, busy)}, "1x 100/0/0/0", "", ""},
		"a sleep":           {all{python(10, 5, drowsy)}, "1x 20/0/0/80", "", "waiting"},
		"a disk":            {all{python(10, 5, fakeThread{running: 0.1, states: "DDS"})}, "1x 10/0/60/30", "", "storage-bound"},
		"a bucket": {
			all{python(10, 5, fakeThread{running: 0.1, states: "S", wchan: "request_wait_answer"})}, "1x 10/0/90/0", "", "storage-bound",
		},
		"the driver's lock": {
			all{python(10, 5, fakeThread{running: 0.65, states: "D", wchan: "os_acquire_rwlock_write"})}, "1x 65/0/0/35", "", "",
		},
		"too few workers": {
			all{python(10, 5, drowsy), fork(loaderName, 11, 10, busy), fork(loaderName, 12, 10, busy)}, "1x 20/0/0/80", "2x 100/0/0/0", "input-bound",
		},
		"beside a loader not in use": {
			all{python(10, 5, drowsy), fork(loaderName, 11, 10, busy), fork(loaderName, 12, 10, idle)}, "1x 20/0/0/80", "1x 100/0/0/0", "input-bound",
		},
		"through a fork server": {all{python(10, 5, drowsy), server, fork(loaderName, 12, 11, busy)}, "1x 20/0/0/80", "1x 100/0/0/0", "input-bound"},
		"enough workers":        {all{python(10, 5, busy), fork(loaderName, 11, 10, drowsy), fork("python", 12, 10, busy)}, "1x 100/0/0/0", "1x 20/0/0/80", ""},
		"a pool does the job":   {all{python(10, 5, idle), fork("python", 11, 10, busy)}, "1x 0/0/0/100", "1x 100/0/0/0", ""},
		"a child does the job":  {all{python(10, 5, idle), python(11, 10, busy), python(12, 10, drowsy)}, "1x 100/0/0/0", "", ""},
	} {
		run := watchFake(t, result.Run{}, 8, 2, append(all{launcher}, c.processes...)...)
		if main, workers := shares(run.Processes.Main), shares(run.Processes.Workers); main != c.main || workers != c.workers || kinds(run.Findings) != c.kinds {
			t.Errorf("%s: %q and %q with %v, want %q and %q with [%s]", name, main, workers, run.Findings, c.main, c.workers, c.kinds)
		}
	}
}

func TestStartUpIsLeftOut(t *testing.T) {
	const never = math.MaxInt
	reader := python(10, 1, fakeThread{running: 0.1, states: "D"})
	reader.bytesPerSecond = 1000
	for name, c := range map[string]struct {
		attached           bool
		seconds, firstStep int
		steadySeconds      float64
		kinds              string
		bytes              uint64
	}{
		"still loading":      {false, 14, never, 0, "", 114000},
		"just begun":         {false, 14, 10, 4, "", 114000},
		"long enough":        {false, 15, 10, 5, "storage-bound", 115000},
		"it prints nothing":  {false, 21, never, 5, "storage-bound", 121000},
		"a very slow start":  {false, 24, 22, 2, "", 124000},
		"it was found going": {true, 6, never, 5, "storage-bound", 5000},
	} {
		run := watchFake(t, result.Run{Attached: c.attached}, c.seconds, c.firstStep, reader)
		p := run.Processes
		if p.Steady != (c.steadySeconds > 0) || p.Steady && p.Seconds != c.steadySeconds || kinds(run.Findings) != c.kinds ||
			*p.DiskReadBytes != c.bytes || *p.DiskReadBytesPerSecond != 1000 {
			t.Errorf("%s: %+v, %d bytes, with %v", name, p, *p.DiskReadBytes, run.Findings)
		}
		var decoded *result.Processes
		if encoded, err := json.Marshal(p); errors.Join(err, json.Unmarshal(encoded, &decoded)) != nil || !reflect.DeepEqual(p, decoded) {
			t.Errorf("%s: %+v became %+v in JSON (%v)", name, p, decoded, err)
		}
	}
}

func TestWhatTheKernelDoesNotSayIsMissing(t *testing.T) {
	var s spending
	s.see(stepPrinted)
	s.add(interval{roles: roles{main: 10}, seconds: 9}, usage{}, false)
	s.add(interval{roles: roles{main: 10}, seconds: 60, main: spent{seconds: 60}}, usage{}, true)
	if p := s.sum(); *p != (result.Processes{Seconds: 9, Steady: true}) {
		t.Errorf("%+v", p)
	}
}

const rawStacks = `
py-spy> Sampling process 11 times a second for 3 seconds. Press Control-C to exit.
thread (7): MainThread;<module> (/a b/train.py:9);__next__ (/env/lib/python3.11/site-packages/torch/utils/data/dataloader.py:725);__getitem__ (/a b/data.py:5);open (/env/lib/python3.11/site-packages/PIL/Image.py:3) 20
thread (0x7F);<module> (/a b/train.py:11);backward (/usr/lib/python3/dist-packages/torch/_tensor.py:1) 15
thread (7): MainThread;<module> (/a b/train.py:9);_bootstrap (/env/lib/python3.11/multiprocessing/process.py:314);select (/env/lib/python3.11/selectors.py:415) 4
thread (7): MainThread;<module> (/a b/train.py:12) 1
thread (8): QueueFeederThread;wait (/env/lib/python3.11/threading.py:327) 40
thread (7): MainThread; 3
`

func TestHotLinesAreTheUsersOwn(t *testing.T) {
	var s stacks
	s.add(rawStacks)
	want := &result.Stacks{Samples: 40, LoadingPercent: 50, HotLines: []result.HotLine{
		{File: "/a b/data.py", Line: 5, Function: "__getitem__", Percent: 50}, {File: "/a b/train.py", Line: 11, Function: "<module>", Percent: 37.5},
		{File: "/env/lib/python3.11/selectors.py", Line: 415, Function: "select", Percent: 10},
	}}
	if got := s.sum(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPySpyNeverPausesAndSaysWhatItLacks(t *testing.T) {
	for script, want := range map[string]string{
		"":          "pip install py-spy",
		`echo "$*"`: "record --nonblocking ",
		"exit 1":    "could not read",
		"echo 'Permission Denied: Try running again' >&2; exit 1": "SYS_PTRACE",
	} {
		folder := t.TempDir()
		t.Setenv("PATH", folder)
		if script != "" {
			if err := os.WriteFile(folder+"/py-spy", []byte("#!/bin/sh\n"+script), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		got := record(t.Context(), roles{main: 10, workers: []int{11}})
		if !slices.ContainsFunc([]string{got.note, got.main}, func(s string) bool { return strings.Contains(s, want) }) {
			t.Errorf("%q gave %+v, want %q", script, got, want)
		}
	}
}
