package tui

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/history"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/monitor"
	"gpubench-tui/presets"
)

// tinyJobs reads only the devices of a command, so that no key can start a download or a heavy run.
func tinyJobs(t *testing.T) func([]string) ([]engine.Job, bench.Options, error) {
	folder := t.TempDir()
	var picture bytes.Buffer
	preset, err := presets.Parse("tiny.toml", []byte(`
		model = { input = [1, 8, 8], layers = [{ type = "conv", filters = 2, kernel = 3 }, { type = "dense" }] }
		data = { source = "synthetic" }
		train = { batch = 4, duration = "2s", optimizer = { type = "sgd", lr = 0.01 } }`))
	err = errors.Join(err, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	for i := range 40 {
		path := filepath.Join(folder, fmt.Sprint(i%2), fmt.Sprint(i, ".png"))
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, picture.Bytes(), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	return func(arguments []string) (jobs []engine.Job, _ bench.Options, _ error) {
		devices := "auto"
		if i := slices.Index(arguments, "--device"); i >= 0 {
			devices = arguments[i+1]
		}
		for device := range strings.SplitSeq(devices, ",") {
			jobs = append(jobs, engine.Job{Preset: preset, Data: folder, Device: device, Threads: 1})
		}
		return jobs, bench.Options{Keep: history.Save}, nil
	}
}

// With no slash or dot among them, no key can name a file outside the working folder.
var monkeyKeys = strings.Fields("enter enter enter tab tab esc esc esc space space up down down left right home end backspace " +
	"c d d d p a i s l v e ? q 1 x 名")

func TestRandomKeysLeakNothing(t *testing.T) {
	if !emulator.Inside(t, 2) {
		return
	}
	useEmptyHome(t)
	t.Chdir(t.TempDir())
	options := Options{Flags: someFlags(nil), Parse: tinyJobs(t), Start: true}
	readings := monitor.Open()
	defer readings.Close()
	readings.Sample()
	jobs, _, _ := options.Parse([]string{"--device", "cuda:0,cuda:1"})
	for _, job := range jobs { // a GPU that has been asked for its memory keeps one thread for good
		if _, err := engine.Describe(job); err != nil {
			t.Fatal(err)
		}
	}
	goroutines := runtime.NumGoroutine()

	for seed := range uint64(4) {
		pressAtRandom(t, options, rand.New(rand.NewPCG(seed, 0)))
	}

	for deadline := time.Now().Add(10 * time.Second); runtime.NumGoroutine() > goroutines; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			var stacks strings.Builder
			_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1)
			t.Fatalf("there were %d goroutines, and now:\n%s", goroutines, &stacks)
		}
	}
	for _, gpu := range readings.Sample().GPUs {
		if *gpu.MemoryUsedBytes != 0 {
			t.Errorf("GPU %d still has %d bytes in use", gpu.Index, *gpu.MemoryUsedBytes)
		}
	}
	saved, err := history.List()
	steered := 0
	for _, run := range saved.Runs {
		steered += min(len(run.Segments)/2, 1)
		if run.Status == engine.Failed {
			t.Errorf("a run failed: %s", *run.Error)
		}
	}
	if err != nil || steered == 0 {
		t.Errorf("the keys steered none of %d runs (%v)", len(saved.Runs), err)
	}
	t.Logf("%d runs, %d of them steered", len(saved.Runs), steered)
}

func pressAtRandom(t *testing.T, options Options, random *rand.Rand) {
	ctx, cancel := context.WithCancel(t.Context())
	runs := &launcher{parse: options.Parse}
	root := newConsole(ctx, options, runs)
	root.quit = func() tea.Cmd { return nil }
	program := tea.NewProgram(root, tea.WithInput(nil), tea.WithOutput(io.Discard), tea.WithoutSignalHandler(), tea.WithWindowSize(80, 24))
	go func() {
		defer program.Quit()
		for i := range 150 {
			if i%15 == 0 { // left to chance, most keys would fall on a screen with no run
				for _, msg := range []tea.Msg{keyNamed("esc"), shownMsg{root.screens[0]}, keyNamed("home"), keyNamed("enter"), shownMsg{root.screens[1]}} {
					program.Send(msg)
				}
				time.Sleep(40 * time.Millisecond)
				program.Send(keyNamed("d"))
			}
			if random.IntN(25) == 0 {
				program.Send(tea.WindowSizeMsg{Width: 1 + random.IntN(130), Height: 1 + random.IntN(45)})
			}
			program.Send(keyNamed(monkeyKeys[random.IntN(len(monkeyKeys))]))
			time.Sleep(time.Duration(random.IntN(6)) * time.Millisecond)
		}
	}()
	_, err := program.Run()
	cancel()
	if state := runs.close(); err != nil || state.Busy {
		t.Errorf("the console ended with %v, busy %v", err, state.Busy)
	}
}
