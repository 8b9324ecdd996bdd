// Package screentest makes up sessions, and checks frames, for the tests of the screens. It is not in the binary.
package screentest

import (
	"fmt"
	"math"
	"strings"

	"pgregory.net/rapid"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/monitor"
	"gpubench-tui/presets"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/words"
)

// Scene is a session as a test makes it up.
type Scene struct {
	GPUs, Cores, Lanes, Points int
	// Remotes counts the hosts besides this machine. Each has as many lanes, and is in one of the fates.
	Remotes int
	// Name stands for all text that comes from outside.
	Name  string
	Phase engine.Phase
	// Unit is what the lanes count. A model of tokens is one of characters, and has written the Name.
	Unit result.Unit
	// Value is every figure, by its place in a series.
	Value func(i int) float64
}

func wave(i int) float64 { return 50 + 40*math.Sin(float64(i)/9) }

// Devices lists the GPUs and the CPU.
func (s Scene) Devices() []engine.Device {
	devices := []engine.Device{{Name: "cuda", Unusable: "no driver; install " + s.Name}}[:max(1-s.GPUs, 0)]
	for i := range s.GPUs {
		devices = append(devices, engine.Device{Name: fmt.Sprint("cuda:", i), Model: s.Name, UUID: fmt.Sprint("GPU-", i), MemoryBytes: 16 << 30})
	}
	return append(devices, engine.Device{Name: words.CPU, Model: s.Name})
}

// Lane is one that has ended. The second has two segments, and the third failed.
func (s Scene) Lane(index int) bench.Lane {
	device := s.Devices()[index%(s.GPUs+1)]
	if s.GPUs == 0 {
		device = pick.Last(s.Devices())
	}
	config := engine.Config{Preset: s.Name, Mode: "train", Parameters: 10, Device: device.Name, Threads: 8, Batch: 64, Augment: "none", Pipeline: "cached"}
	speed := engine.Speed{SamplesPerSecond: number.Of(s.Value(index)), Seconds: 2, Steps: 20, BusySeconds: 1, InputWaitSeconds: 0.5}
	run := result.Run{
		ID: fmt.Sprint(index), Name: s.Name, Status: engine.Finished, Config: config, Device: device, Data: engine.Data{Source: s.Name},
		SamplesPerSecond: speed.SamplesPerSecond, Steps: 20, Seconds: engine.Seconds{Total: 3, Train: 2},
		Segments: []result.Segment{{Device: device.Name, Speed: speed}},
		Findings: []result.Finding{{Kind: "input-bound", Why: s.Name, Next: strings.Repeat("Do this next. ", 9)}},
	}
	for i := range s.Points {
		v := number.Of(s.Value(i + index))
		run.Series.Training = append(run.Series.Training,
			result.TrainingPoint{TrainSeconds: float64(i) / 4, Samples: int64(640 * i), Loss: v, Accuracy: number.Of(s.Value(i) / 100), SamplesPerSecond: v})
		if i%50 == 49 {
			run.Series.Test = append(run.Series.Test, result.TestPoint{Samples: int64(640 * i), Score: engine.Score{Loss: v}})
		}
	}
	switch index {
	case 1:
		run.Segments = append(run.Segments, result.Segment{Device: s.Name, StartSamples: 640, StartTrainSeconds: 1, Speed: speed})
	case 2:
		run.Status, run.Error = engine.Failed, new(s.Name+"\n"+strings.Repeat("it went wrong ", 12))
	}
	lane := bench.Lane{
		Letter: text.Letter(index), Repeat: 1, ProbeOf: -1, Phase: engine.Ended, Epoch: 1, Run: run, Done: number.Of(s.Value(0) / 100),
		Job: engine.Job{Preset: presets.Preset{Name: s.Name}}, Setup: engine.Setup{Config: config, Device: device},
	}
	if s.Unit != result.Samples {
		s.makeTransformer(&lane)
	}
	return lane
}

func (s Scene) makeTransformer(lane *bench.Lane) {
	run := &lane.Run
	lane.Job.Preset.Model.Transformer.Family, lane.Writing = presets.GPT2, new(s.Name+"\n\n"+s.Name)
	run.Config.TokensPerSample, run.Data.Characters = 100, true
	if s.Unit == result.GeneratedTokens {
		run.Config.Mode, run.Config.TokensPerSample, run.Prompt, run.Text = "generate", 1, s.Name, lane.Writing
	}
	lane.Setup.Config = run.Config
}

// Host returns a machine at work, and its lanes.
func (s Scene) Host(index int) (bench.HostState, []bench.Lane) {
	host, lanes := bench.HostState{Name: s.Name, Threads: s.Cores, Current: -1}, make([]bench.Lane, s.Lanes)
	if index > 0 {
		host.Name, host.Remote, host.Devices = fmt.Sprint(s.Name, "-", index), true, s.Devices()
	}
	first := index * s.Lanes
	for i := range lanes {
		lanes[i] = s.Lane(i)
		lanes[i].Host, lanes[i].Letter, lanes[i].Run.ID, lanes[i].Run.Name = index, text.Letter(first+i), fmt.Sprint(first+i), host.Name
		lanes[i].Run.Config.Batch += i // so that they form a grid
	}
	if s.Phase != engine.Ended {
		host.Current, lanes[s.Lanes-1].Phase = first+s.Lanes-1, s.Phase
	}
	if s.Phase == engine.Downloading {
		lanes[s.Lanes-1].Loading = &engine.Loading{What: s.Name, Done: 5 << 20, Total: 20 << 20}
	}
	for i := range 3 * s.Points {
		v := number.Of(s.Value(i))
		moment := bench.Moment{Seconds: float64(i) / 4, Lane: first + i*s.Lanes/(3*s.Points)}
		moment.Host = monitor.Host{CPUPercent: v, CorePercents: make([]float64, s.Cores), ResidentBytes: new(uint64(200 << 20))}
		for g := range s.GPUs {
			moment.GPUs = append(moment.GPUs, monitor.GPU{
				Index: g, UUID: fmt.Sprint("GPU-", g), Name: s.Name, UtilizationPercent: v, PowerWatts: v, TemperatureCelsius: v,
				MemoryUsedBytes: new(uint64(1 << 30)), MemoryTotalBytes: new(uint64(16 << 30)),
			})
		}
		host.Recent = append(host.Recent, moment)
	}
	return host, lanes
}

// A Fate is what has become of a host that would be at work.
type Fate func(host *bench.HostState, lanes []bench.Lane)

var fates = []Fate{AtWork, Unreachable, Reaching(bench.Connecting), Reaching(bench.Copying), Unsampled}

// AtWork changes nothing.
func AtWork(*bench.HostState, []bench.Lane) {}

// Unsampled has sent no readings.
func Unsampled(host *bench.HostState, _ []bench.Lane) { host.Recent = nil }

// Reaching is in a phase before its first lane.
func Reaching(phase engine.Phase) Fate {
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

// Unreachable failed to connect.
func Unreachable(host *bench.HostState, lanes []bench.Lane) {
	Reaching("")(host, lanes)
	for i := range lanes {
		lanes[i].Phase = engine.Ended
		lanes[i].Run = result.Run{Name: host.Name, Status: engine.Failed, Error: new("cannot connect (ssh: refused); check\n" + host.Name)}
	}
}

// Snapshot is the whole session.
func (s Scene) Snapshot() bench.Snapshot {
	state := bench.Snapshot{Busy: s.Phase != engine.Ended}
	for i := range 1 + s.Remotes {
		host, lanes := s.Host(i)
		fates[i%len(fates)](&host, lanes)
		state.Hosts, state.Lanes = append(state.Hosts, host), append(state.Lanes, lanes...)
	}
	return state
}

// AnyScene has every kind of machine, name and figure.
var AnyScene = rapid.Custom(func(t *rapid.T) Scene {
	flat := func(value float64) func(int) float64 { return func(int) float64 { return value } }
	gappy := func(i int) float64 { return []float64{math.NaN(), 1e-300, 3, math.Inf(1), 1e38, -1, 1e308}[i%7] }
	s := Scene{
		GPUs:   rapid.SampledFrom([]int{0, 1, 8}).Draw(t, "gpus"),
		Cores:  rapid.SampledFrom([]int{0, 2, 24, 192}).Draw(t, "cores"),
		Lanes:  rapid.SampledFrom([]int{1, 2, 3, 30}).Draw(t, "lanes"),
		Points: rapid.SampledFrom([]int{0, 1, 60}).Draw(t, "points"),
		Name:   rapid.SampledFrom([]string{"T4", strings.Repeat("名前の長いGPU", 9), "e\u0301👩‍👩‍👧❤️\x1b[2J\r\x9b\xff\u202e"}).Draw(t, "name"),
		Phase:  rapid.SampledFrom([]engine.Phase{engine.Running, engine.Downloading, engine.Ended}).Draw(t, "phase"),
		Unit:   rapid.SampledFrom([]result.Unit{result.Samples, result.Tokens, result.GeneratedTokens}).Draw(t, "unit"),
		Value:  []func(int) float64{wave, gappy, flat(math.NaN()), flat(0), flat(7)}[rapid.IntRange(0, 4).Draw(t, "series")],
	}
	if s.Lanes < 30 {
		s.Remotes = rapid.SampledFrom([]int{0, 0, 1, 4, 29}).Draw(t, "remotes")
	}
	if s.Remotes == 29 {
		s.Points = min(s.Points, 1)
	}
	return s
})

// Training is a session of one host at work.
func Training(gpus, lanes int) Scene {
	return Scene{GPUs: gpus, Cores: 8, Lanes: lanes, Points: 60, Name: "T4", Phase: engine.Running, Value: wave}
}
