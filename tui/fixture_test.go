package tui

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/adrg/xdg"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/monitor"
	"gpubench-tui/presets"
	"gpubench-tui/tui/internal/theme"
)

// useEmptyHome keeps a test from the real history and remembered choices.
func useEmptyHome(tb testing.TB) {
	tb.Cleanup(xdg.Reload)
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"} {
		tb.Setenv(name, tb.TempDir())
	}
	xdg.Reload()
}

func someFlags(given choices) []Flag {
	var flags []Flag
	for name := range strings.FieldsSeq("device precision batch threads augment data epochs steps duration no-eval save price host") {
		flags = append(flags, Flag{Name: name, Help: "What --" + name + " does.", Value: given[name], Switch: name == "no-eval"})
	}
	return flags
}

// scene is a session as a test makes it up.
type scene struct {
	gpus, cores, lanes, points int
	// remotes counts the hosts besides this machine. Each has as many lanes, and is in one of the fates.
	remotes int
	// name stands for all text that comes from outside.
	name  string
	phase engine.Phase
	// value is every figure, by its place in a series.
	value func(i int) float64
}

func wave(i int) float64 { return 50 + 40*math.Sin(float64(i)/9) }

func (s scene) devices() []engine.Device {
	devices := []engine.Device{{Name: "cuda", Unusable: "no driver; install " + s.name}}[:max(1-s.gpus, 0)]
	for i := range s.gpus {
		devices = append(devices, engine.Device{Name: fmt.Sprint("cuda:", i), Model: s.name, UUID: fmt.Sprint("GPU-", i), MemoryBytes: 16 << 30})
	}
	return append(devices, engine.Device{Name: cpuName, Model: s.name})
}

func (s scene) lane(index int) bench.Lane {
	device := s.devices()[index%(s.gpus+1)]
	if s.gpus == 0 {
		device = last(s.devices())
	}
	config := engine.Config{Preset: s.name, Mode: "train", Parameters: 10, Device: device.Name, Threads: 8, Batch: 64, Augment: "none", Pipeline: "cached"}
	speed := engine.Speed{SamplesPerSecond: number.Of(s.value(index)), Seconds: 2, Steps: 20, BusySeconds: 1, InputWaitSeconds: 0.5}
	run := result.Run{
		ID: fmt.Sprint(index), Name: s.name, Status: engine.Finished, Config: config, Device: device, Data: engine.Data{Source: s.name},
		SamplesPerSecond: speed.SamplesPerSecond, Steps: 20, Seconds: engine.Seconds{Total: 3, Train: 2},
		Segments: []result.Segment{{Device: device.Name, Speed: speed}},
		Findings: []result.Finding{{Kind: "input-bound", Why: s.name, Next: strings.Repeat("Do this next. ", 9)}},
	}
	for i := range s.points {
		v := number.Of(s.value(i + index))
		run.Series.Training = append(run.Series.Training,
			result.TrainingPoint{TrainSeconds: float64(i) / 4, Samples: int64(640 * i), Loss: v, Accuracy: number.Of(s.value(i) / 100), SamplesPerSecond: v})
		if i%50 == 49 {
			run.Series.Test = append(run.Series.Test, result.TestPoint{Samples: int64(640 * i), Score: engine.Score{Loss: v}})
		}
	}
	switch index {
	case 1:
		run.Segments = append(run.Segments, result.Segment{Device: s.name, StartSamples: 640, StartTrainSeconds: 1, Speed: speed})
	case 2:
		run.Status, run.Error = engine.Failed, new(s.name+"\n"+strings.Repeat("it went wrong ", 12))
	}
	return bench.Lane{
		Letter: text.Letter(index), Repeat: 1, ProbeOf: -1, Phase: engine.Ended, Epoch: 1, Run: run, Done: number.Of(s.value(0) / 100),
		Job: engine.Job{Preset: presets.Preset{Name: s.name}}, Setup: engine.Setup{Config: config, Device: device},
	}
}

// host returns a machine at work, and its lanes.
func (s scene) host(index int) (bench.HostState, []bench.Lane) {
	host, lanes := bench.HostState{Name: s.name, Threads: s.cores, Current: -1}, make([]bench.Lane, s.lanes)
	if index > 0 {
		host.Name, host.Remote, host.Devices = fmt.Sprint(s.name, "-", index), true, s.devices()
	}
	first := index * s.lanes
	for i := range lanes {
		lanes[i] = s.lane(i)
		lanes[i].Host, lanes[i].Letter, lanes[i].Run.ID, lanes[i].Run.Name = index, text.Letter(first+i), fmt.Sprint(first+i), host.Name
		lanes[i].Run.Config.Batch += i // so that they form a grid
	}
	if s.phase != engine.Ended {
		host.Current, lanes[s.lanes-1].Phase = first+s.lanes-1, s.phase
	}
	if s.phase == engine.Downloading {
		lanes[s.lanes-1].Loading = &engine.Loading{What: s.name, Done: 5 << 20, Total: 20 << 20}
	}
	for i := range 3 * s.points {
		v := number.Of(s.value(i))
		moment := bench.Moment{Seconds: float64(i) / 4, Lane: first + i*s.lanes/(3*s.points)}
		moment.Host = monitor.Host{CPUPercent: v, CorePercents: make([]float64, s.cores), ResidentBytes: new(uint64(200 << 20))}
		for g := range s.gpus {
			moment.GPUs = append(moment.GPUs, monitor.GPU{
				Index: g, UUID: fmt.Sprint("GPU-", g), Name: s.name, UtilizationPercent: v, PowerWatts: v, TemperatureCelsius: v,
				MemoryUsedBytes: new(uint64(1 << 30)), MemoryTotalBytes: new(uint64(16 << 30)),
			})
		}
		host.Recent = append(host.Recent, moment)
	}
	return host, lanes
}

// A fate is what has become of a host that would be at work.
type fate func(host *bench.HostState, lanes []bench.Lane)

var fates = []fate{atWork, unreachable, reaching(bench.Connecting), reaching(bench.Copying), unsampled}

func atWork(*bench.HostState, []bench.Lane) {}

func unsampled(host *bench.HostState, _ []bench.Lane) { host.Recent = nil }

func reaching(phase engine.Phase) fate {
	return func(host *bench.HostState, lanes []bench.Lane) {
		*host = bench.HostState{Name: host.Name, Remote: host.Remote, Phase: phase, Current: -1}
		if phase == bench.Copying {
			host.Loading = &engine.Loading{Done: 1 << 20, Total: 50 << 20}
		}
		for i, lane := range lanes {
			lanes[i] = bench.Lane{Letter: lane.Letter, Repeat: 1, Host: lane.Host, Job: lane.Job, ProbeOf: -1, Phase: bench.Queued}
		}
	}
}

func unreachable(host *bench.HostState, lanes []bench.Lane) {
	reaching("")(host, lanes)
	for i := range lanes {
		lanes[i].Phase = engine.Ended
		lanes[i].Run = result.Run{Name: host.Name, Status: engine.Failed, Error: new("cannot connect (ssh: refused); check\n" + host.Name)}
	}
}

func (s scene) snapshot() bench.Snapshot {
	state := bench.Snapshot{Busy: s.phase != engine.Ended}
	for i := range 1 + s.remotes {
		host, lanes := s.host(i)
		fates[i%len(fates)](&host, lanes)
		state.Hosts, state.Lanes = append(state.Hosts, host), append(state.Lanes, lanes...)
	}
	return state
}

// console has the scene on every screen, and shows the one with a title.
func (s scene) console(title string) *shell {
	state := s.snapshot()
	given := choices{dataField: s.name, hostField: strings.Repeat(s.name+",", s.remotes)}
	form := newSetup(context.Background(), Options{Preset: s.name, Flags: someFlags(given), Start: true}, nil)
	form.takeDevices(s.devices())
	form.plan.description = engine.Description{Config: state.Lanes[0].Setup.Config, Layers: make([]engine.Layer, s.points)}
	form.data = &engine.Inspection{Data: engine.Data{Source: s.name, Notes: []string{s.name}}}
	watched := &live{session: &bench.Session{}, state: state, devices: s.devices(), result: newComparison(state.Runs())}
	if s.remotes > 0 {
		watched.news = []notice{newNotice(theme.Warning, "Copied to "+s.name)}
	}
	root := newShell(false, form, watched, &historyScreen{listedMsg: new(newListing(state.Runs()))})
	root.theme.Colors = colorprofile.ANSI256
	for root.shown.title() != title {
		root.shown = cycle(root.screens, root.shown, 1)
	}
	return root
}

func frameOf(root *shell, width, height int) string {
	root.Update(tea.WindowSizeMsg{Width: width, Height: height})
	return root.View().Content
}

func plainFrame(root *shell, width, height int) string {
	return ansi.Strip(frameOf(root, width, height))
}

var namedKeys = map[string]rune{
	"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "space": tea.KeySpace, "backspace": tea.KeyBackspace,
	"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight, "home": tea.KeyHome, "end": tea.KeyEnd,
}

func keyNamed(name string) tea.KeyPressMsg {
	if code, named := namedKeys[name]; named {
		return tea.KeyPressMsg{Code: code}
	}
	return tea.KeyPressMsg{Code: []rune(name)[0], Text: name}
}
