package bench

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/test/testenv"
	"gpubench-tui/presets"
)

func tinyJob(t testing.TB, limits engine.Limits) engine.Job {
	preset, err := presets.Parse("tiny.toml", []byte("[model]\ninput=[1,4,4]\nlayers=[{type='dense'}]"))
	if err != nil {
		t.Fatal(err)
	}
	return engine.Job{Preset: preset, Device: "cpu", Threads: 1, Limits: limits}
}

var (
	briefly = engine.Limits{Steps: new(int64(3))}
	forever = engine.Limits{Duration: time.Hour}
)

func start(t testing.TB, options Options, jobs ...engine.Job) *Session {
	s := Start(t.Context(), jobs, options)
	t.Cleanup(s.Close)
	return s
}

func until(t testing.TB, s *Session, what string, holds func(Snapshot) bool) Snapshot {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if snapshot := s.Snapshot(); holds(snapshot) {
			return snapshot
		}
	}
	t.Fatalf("never saw %s", what)
	return Snapshot{}
}

func inPhase(index int, phase engine.Phase) func(Snapshot) bool {
	return func(s Snapshot) bool { return s.Lanes[index].Phase == phase && s.Lanes[index].Run.Steps > 0 }
}

// shelf is an Options.Keep.
type shelf struct {
	sync.Mutex
	runs []result.Run
}

func (s *shelf) keep(run result.Run) error {
	s.Lock()
	defer s.Unlock()
	s.runs = append(s.runs, run)
	return nil
}

func TestRepeatsInterleaveAndARefusalStopsNoOtherLane(t *testing.T) {
	good, bad, kept := tinyJob(t, briefly), tinyJob(t, briefly), &shelf{}
	bad.Data = "no-such-data"
	s := start(t, Options{Name: "pc", PricePerHour: new(3600.0), Repeat: 2, Keep: kept.keep}, good, bad, good)
	s.Wait()
	var letters []string
	for _, run := range kept.runs {
		letters = append(letters, run.Lane)
		if run.Status != engine.Finished || run.Name != "pc" || run.Steps != 3 || *run.Cost.Run != run.Seconds.Total || len(run.Series.Training) == 0 {
			t.Errorf("%+v", run)
		}
	}
	if snapshot := s.Snapshot(); !slices.Equal(letters, []string{"A", "C", "A", "C"}) || !snapshot.Lanes[4].Refused || snapshot.Busy {
		t.Errorf("kept %v of %+v", letters, snapshot)
	}
}

func TestPauseCheckpointAndStop(t *testing.T) {
	kept := &shelf{}
	s := start(t, Options{Keep: kept.keep}, tinyJob(t, forever), tinyJob(t, forever))
	until(t, s, "training", inPhase(0, engine.Running))
	s.checkpoint()
	s.Pause(true)
	paused := until(t, s, "the pause", inPhase(0, engine.Paused)).Lanes[0].Run
	time.Sleep(20 * time.Millisecond)
	if later := s.Snapshot().Lanes[0].Run; later.Seconds != paused.Seconds || later.Steps != paused.Steps {
		t.Errorf("during a pause, %+v became %+v", paused.Seconds, later.Seconds)
	}
	s.Pause(false)
	until(t, s, "more steps", func(s Snapshot) bool { return s.Lanes[0].Run.Steps > paused.Steps })
	s.Stop()
	s.Wait()

	snapshot, first, last := s.Snapshot(), kept.runs[0], kept.runs[len(kept.runs)-1]
	if first.Status != engine.Stopped || last.Status != engine.Stopped || first.ID != last.ID || first.Steps >= last.Steps {
		t.Errorf("the checkpoint %+v, then %+v", first, last)
	}
	if snapshot.Lanes[1].Phase != Dropped || len(snapshot.Runs()) != 1 {
		t.Errorf("%+v", snapshot.Lanes[1])
	}
}

func TestALaneYieldsToAProbeOffItsClock(t *testing.T) {
	testenv.Long(t)
	s := start(t, Options{}, tinyJob(t, forever))
	until(t, s, "training", inPhase(0, engine.Running))
	if err := s.Compare(0, "cpu", 2); err != nil {
		t.Fatal(err)
	}
	during := until(t, s, "the probe", inPhase(1, engine.Running))
	if err := s.Steer(0, engine.Control{Threads: 3}); during.Lanes[0].Phase != Yielding || during.Current != 1 || !errors.Is(err, errProbing) {
		t.Errorf("%s, current %d, %v", during.Lanes[0].Phase, during.Current, err)
	}
	after := until(t, s, "the first lane again", inPhase(0, engine.Running))
	first, probe := after.Lanes[0].Run, after.Lanes[1]
	if probe.Run.Status != engine.Finished || probe.Run.Seconds.Train < 2 || probe.ProjectedSeconds == nil || probe.Letter != "B" ||
		!probe.Run.Probe || first.Probe {
		t.Errorf("%+v", probe)
	}
	if charged := first.Seconds.Total - during.Lanes[0].Run.Seconds.Total; charged > probe.Run.Seconds.Train/2 {
		t.Errorf("the first lane was charged %.2f s of the probe's %.2f", charged, probe.Run.Seconds.Train)
	}
	if *first.FirstLosses[0] != *probe.Run.FirstLosses[0] {
		t.Error("the probe did other work")
	}
}

func TestASteeredRunHasNoOneSpeed(t *testing.T) {
	s := start(t, Options{Keep: func(result.Run) error { return errors.New("disk full") }}, tinyJob(t, forever))
	until(t, s, "training", inPhase(0, engine.Running))
	if err := s.Steer(0, engine.Control{Threads: 2}); err != nil {
		t.Fatal(err)
	}
	until(t, s, "a second segment", func(s Snapshot) bool {
		segments := s.Lanes[0].Run.Segments
		return len(segments) == 2 && segments[1].SamplesPerSecond != nil
	})
	s.Close()
	snapshot := s.Snapshot()
	if run := snapshot.Lanes[0].Run; run.SamplesPerSecond != nil || run.Segments[0].SamplesPerSecond == nil || snapshot.KeepError == nil {
		t.Errorf("%+v, %v", run, snapshot.KeepError)
	}
}

func TestALaterSaveDoesNotHideAFailedOne(t *testing.T) {
	keep := func(run result.Run) error {
		if run.Lane == "A" {
			return errors.New("disk full")
		}
		return nil
	}
	s := start(t, Options{Keep: keep}, tinyJob(t, briefly), tinyJob(t, briefly))
	if s.Wait(); s.Snapshot().KeepError == nil {
		t.Error("the failure is not reported")
	}
}

func TestATimedLaneIsProjectedAtItsLatestSpeed(t *testing.T) {
	l := Lane{Phase: engine.Running, Done: new(0.1), RemainingSeconds: new(90.0), Run: result.Run{Samples: 100, Segments: make([]result.Segment, 2)}}
	l.Setup.Limits.Duration, l.Run.Segments[1].SamplesPerSecond = 100*time.Second, new(400.0)
	if got := l.finalSamples(); got != 100+90*400 {
		t.Errorf("it is to end after %v samples", got)
	}
}

func TestLanesThatAreGivenAtOnceRunInTurnAndYieldToAProbe(t *testing.T) {
	testenv.Long(t)
	s := start(t, Options{Hosts: []Host{{Lingers: true}}}, tinyJob(t, briefly), tinyJob(t, forever), tinyJob(t, forever))
	until(t, s, "the second lane", inPhase(1, engine.Running))
	if err := s.Compare(1, "cpu", 1); err != nil {
		t.Fatal(err)
	}
	during := until(t, s, "the probe", inPhase(3, engine.Running))
	until(t, s, "the second lane again", inPhase(1, engine.Running))
	s.Close()
	var got []engine.Phase
	for _, lane := range slices.Concat(during.Lanes, s.Snapshot().Lanes) {
		got = append(got, lane.Phase)
	}
	if want := []engine.Phase{engine.Ended, Yielding, Queued, engine.Running, engine.Ended, engine.Ended, Dropped, engine.Ended}; !slices.Equal(got, want) {
		t.Errorf("the phases are %q", got)
	}
}
