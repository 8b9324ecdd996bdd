package setup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/runner"
	"gpubench-tui/tui/internal/screentest"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/words"
)

func TestEachHostResolvesTheDevice(t *testing.T) {
	for _, test := range []struct{ hosts, given, want string }{
		{"t4", "", ""},
		{"local,t4", "auto", "auto"},
		{"t4", "cuda,cpu", "cuda,cpu"},
		{" Local", "cuda,cpu", "cuda:0,cpu"},
	} {
		s := New(t.Context(), Options{Flags: someFlags(choices{hostField: test.hosts, deviceField: test.given}), Start: true}, nil)
		if s.takeDevices(screentest.Training(1, 1).Devices()); s.values[deviceField] != test.want {
			t.Errorf("%+v: the device is %q", test, s.values[deviceField])
		}
	}
	root := shell.New(New(t.Context(), Options{Flags: someFlags(choices{hostField: "local,t4"}), Start: true}, nil))
	screentest.Expect(t, screentest.Frame(root, 80, 24), `2 hosts · local, t4`, `\[x\] auto     GPU or CPU`, `\[ \] cuda:all all GPUs`)
}

func TestAPathOnTheHostsIsNotReadHere(t *testing.T) {
	screentest.UseEmptyHome(t)
	tiny := screentest.TinyJobs(t)
	parse := func(arguments []string) ([]engine.Job, bench.Options, error) {
		jobs, options, err := tiny(arguments)
		if slices.Contains(arguments, "--host") {
			options.Hosts = []bench.Host{{Dial: func(context.Context, int, func(runner.Report)) (runner.Link, error) {
				return nil, errors.New("the form must not connect")
			}}}
		}
		return jobs, options, err
	}
	s := New(t.Context(), Options{Flags: someFlags(choices{deviceField: words.CPU})}, &Launcher{Parse: parse})
	s.shown = true
	s.takeInspection(s.takeCheck(s.check()().(checkedMsg))().(inspectedMsg))
	if s.data == nil || len(s.data.Classes) != 2 {
		t.Fatalf("without hosts, the data is %+v", s.data)
	}
	s.takeCheck(s.check()().(checkedMsg))
	withTwoClasses := s.plan.description.Config.Parameters

	s.values[hostField] = "t4"
	if inspect := s.takeCheck(s.check()().(checkedMsg)); inspect != nil || s.data != nil || s.plan.description.Config.Parameters == withTwoClasses {
		t.Errorf("the copy here is used: %+v, with %d parameters", s.data, s.plan.description.Config.Parameters)
	}
	screentest.Expect(t, screentest.Frame(shell.New(s), 100, 40), "Each host reads its own copy")

	s.focus = dataField
	s.Keys().Press(screentest.Key("space"))
	if s.picker != nil || s.editor == nil {
		t.Error("the form browses this machine for a path on another")
	}
}

func TestARaceIsNotRemembered(t *testing.T) {
	screentest.UseEmptyHome(t)
	remember(choices{presetField: "sensor", hostField: "local,t4"})
	if _, err := os.Stat(choicesFile()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("it was: %v", recall())
	}
	remember(choices{presetField: "sensor", deviceField: "cuda:1"})
	if s := New(t.Context(), Options{Flags: someFlags(choices{hostField: "t4"})}, nil); s.values[deviceField] != "" {
		t.Errorf("this machine's choices went to another: %v", s.values)
	}
}
