package tui

import (
	"context"
	"io"
	"math/rand/v2"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"strings"
	"syscall"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/engine"
	"gpubench-tui/internal/history"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
	"gpubench-tui/monitor"
	"gpubench-tui/tui/internal/screentest"
	"gpubench-tui/tui/internal/setup"
	"gpubench-tui/tui/internal/shell"
)

// With no slash or dot among them, no key can name a file outside the working folder.
var monkeyKeys = strings.Fields("enter enter enter tab tab esc esc esc space space up down down left right home end backspace " +
	"c d d d p a i s l v e ? q 1 x g t 名")

func TestRandomKeysLeakNothing(t *testing.T) {
	testenv.Long(t)
	if !emulator.Inside(t, 2) {
		return
	}
	screentest.UseEmptyHome(t)
	t.Chdir(t.TempDir())
	options := Options{Parse: screentest.TinyJobs(t), Start: true}
	for name := range strings.FieldsSeq("device precision batch threads augment data epochs steps duration save price host") {
		options.Flags = append(options.Flags, Flag{Name: name})
	}
	readings := monitor.Open()
	defer readings.Close()
	readings.Sample()
	jobs, _, _ := options.Parse([]string{"--device", "cuda:0,cuda:1"})
	for _, job := range jobs { // a GPU that has been asked for its memory keeps one thread for good
		if _, err := engine.Describe(job); err != nil {
			t.Fatal(err)
		}
	}
	_, stop := signal.NotifyContext(t.Context(), syscall.SIGUSR1) // the first use of signals, as by a watch, keeps one too
	stop()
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
	runs := &setup.Launcher{Parse: options.Parse}
	all := screens(ctx, options, runs)
	root := shell.New(all...)
	root.Quit = func() tea.Cmd { return nil }
	program := tea.NewProgram(root, tea.WithInput(nil), tea.WithOutput(io.Discard), tea.WithoutSignalHandler(), tea.WithWindowSize(80, 24))
	go func() {
		defer program.Quit()
		for i := range 150 {
			if i%15 == 0 { // left to chance, most keys would fall on a screen with no run
				for _, msg := range []tea.Msg{screentest.Key("esc"), shell.Shown{Screen: all[0]}, screentest.Key("home"), screentest.Key("enter"), shell.Shown{Screen: all[1]}} {
					program.Send(msg)
				}
				time.Sleep(40 * time.Millisecond)
				program.Send(screentest.Key("d"))
			}
			if random.IntN(25) == 0 {
				program.Send(tea.WindowSizeMsg{Width: 1 + random.IntN(130), Height: 1 + random.IntN(45)})
			}
			program.Send(screentest.Key(monkeyKeys[random.IntN(len(monkeyKeys))]))
			time.Sleep(time.Duration(random.IntN(6)) * time.Millisecond)
		}
	}()
	_, err := program.Run()
	cancel()
	if state := runs.Close(); err != nil || state.Busy {
		t.Errorf("the console ended with %v, busy %v", err, state.Busy)
	}
}
