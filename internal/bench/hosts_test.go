package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/runner"
	"gpubench-tui/monitor"
)

// actor plays a runner whose clock is years from ours. Each of its jobs takes two seconds by that clock, and a minute by ours.
type actor struct {
	config engine.Config
	watts  float64
	// answersAfter is how long Dial takes, and cuts has an entry for each link: whether it is lost in its first run.
	answersAfter time.Duration
	cuts         []bool
	// wakesAfter is how long its driver then takes.
	wakesAfter time.Duration

	strays []int
	begun  []time.Time
	report func(runner.Report)
}

func (a *actor) host(name string) Host { return Host{Name: name, Dial: a.dial} }

func (a *actor) dial(ctx context.Context, stray int, report func(runner.Report)) (runner.Link, error) {
	select {
	case <-time.After(a.answersAfter):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if a.strays, a.report = append(a.strays, stray), report; len(a.strays) > len(a.cuts) {
		return nil, errors.New("no route")
	}
	report(runner.Report{Answered: true})
	time.Sleep(a.wakesAfter)
	report(runner.Report{Identity: &runner.Identity{PID: 100 + len(a.strays)}})
	return a, nil
}

func (*actor) Close() {}

func (a *actor) Send(request runner.Request) {
	if request.Start != nil {
		go a.play(request.Task, *request.Start)
	}
}

func (a *actor) play(number int, task runner.Task) {
	emit := func(event engine.Event) { a.report(runner.Report{Task: number, Event: &event}) }
	setup := &engine.Setup{Config: a.config, Data: engine.Data{Source: "mnist"}}
	if task.Job.Pipeline != "" {
		setup.Config.Pipeline = task.Job.Pipeline
	}
	if task.Describe || task.Job.DryRun {
		emit(engine.Event{Setup: setup, End: &engine.End{Status: engine.Finished}})
		return
	}
	a.begun = append(a.begun, time.Now())
	gpu, totals := monitor.GPU{PowerWatts: &a.watts}, engine.Totals{Steps: 7, Seconds: engine.Seconds{Total: 2}}
	a.report(runner.Report{Task: number, Begin: &runner.Begin{Before: sampleAt(0, gpu)}})
	emit(engine.Event{Phase: engine.Running, Setup: setup, Totals: totals})
	time.Sleep(time.Minute)
	a.report(runner.Report{Sample: new(sampleAt(2, gpu))})
	if a.cuts[len(a.strays)-1] {
		a.report(runner.Report{Lost: "cut"})
	} else {
		emit(engine.Event{Totals: totals, End: &engine.End{Status: engine.Finished}})
	}
}

func race(t *testing.T, hosts []Host, jobs ...engine.Job) Snapshot {
	s := Start(t.Context(), jobs, Options{Hosts: hosts})
	s.Wait()
	s.Close()
	return s.Snapshot()
}

func TestEachHostHasItsOwnClockAndReadings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		t4 := &actor{config: engine.Config{Kernels: "builtin", Precision: "fp32", Pipeline: "cached"}, watts: 70, cuts: []bool{false}}
		a100 := &actor{config: engine.Config{Kernels: "cudnn", Precision: "tf32", Pipeline: "device"}, watts: 400, cuts: []bool{false}, answersAfter: 2 * time.Second}
		a100.wakesAfter = 2 * waitForAnswer
		snapshot := race(t, []Host{t4.host("t4"), a100.host("a100")}, engine.Job{Pipeline: "stream"}, engine.Job{})
		var got []string
		for _, run := range snapshot.Runs() {
			got = append(got, fmt.Sprint(run.Lane, " ", run.Name, " ", run.Seconds.Total, " ", *run.GPUs[0].EnergyJoules, run.Warnings))
		}
		if want := []string{"A t4 2 140 []", "B t4 2 140 []", "C a100 2 800 []", "D a100 2 800 []"}; !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
		if want := []string{
			"Hosts differ in kernels: builtin on t4; cudnn on a100.", "Hosts differ in precision: fp32 on t4; tf32 on a100.",
			"Hosts differ in pipeline (lanes B, D): cached on t4; device on a100.",
		}; !slices.Equal(snapshot.Notes, want) {
			t.Errorf("the notes are %q", snapshot.Notes)
		}
		if t4.begun[0].Sub(a100.begun[0]).Abs() > time.Second || t4.begun[1].Sub(t4.begun[0]) < time.Minute {
			t.Errorf("lanes began at %v and %v", t4.begun, a100.begun)
		}
	})
}

func TestASilentHostHoldsUpNoOtherAndJoinsLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		prompt := &actor{config: engine.Config{Precision: "fp32"}, cuts: []bool{false}}
		late := &actor{config: engine.Config{Precision: "tf32"}, cuts: []bool{false}, answersAfter: 20 * time.Second}
		started := time.Now()
		snapshot := race(t, []Host{late.host("late"), prompt.host("prompt")}, engine.Job{})
		if waited := prompt.begun[0].Sub(started); waited > waitForAnswer+time.Second || len(late.begun) != 1 || len(snapshot.Notes) != 1 {
			t.Errorf("it waited %v, and noted %q", waited, snapshot.Notes)
		}
	})
}

func TestACutCostsOneLaneAndNoRouteTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flaky := &actor{cuts: []bool{true, true}}
		var got []string
		for _, run := range race(t, []Host{flaky.host("flaky")}, make([]engine.Job, 4)...).Runs() {
			got = append(got, fmt.Sprint(run.Status, " ", run.Steps, " ", *run.Error))
		}
		if want := []string{"stopped 7 cut", "stopped 7 cut", "failed 0 no route", "failed 0 no route"}; !slices.Equal(got, want) ||
			!slices.Equal(flaky.strays, []int{0, 101, 102}) {
			t.Errorf("got %q, after the strays %v", got, flaky.strays)
		}
	})
}

func TestASilentLanesClockStands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := Start(t.Context(), []engine.Job{{}}, Options{Hosts: []Host{(&actor{cuts: []bool{false}}).host("far")}})
		for _, want := range []string{"running 4", "silent 2"} {
			time.Sleep(2 * time.Second)
			if lane := s.Snapshot().Lanes[0]; fmt.Sprint(lane.Phase, " ", lane.Run.Seconds.Total) != want {
				t.Errorf("%s at %v s, want %s", lane.Phase, lane.Run.Seconds.Total, want)
			}
		}
		s.Wait()
		s.Close()
	})
}

func TestStopDoesNotWaitForAHostToAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := Start(t.Context(), []engine.Job{{}}, Options{Hosts: []Host{(&actor{answersAfter: time.Hour}).host("far")}})
		synctest.Wait()
		connecting, started := s.Snapshot().Hosts[0].Phase, time.Now()
		s.Stop()
		s.Wait()
		s.Close()
		if snapshot := s.Snapshot(); connecting != Connecting || time.Since(started) > 0 || snapshot.Lanes[0].Phase != Dropped {
			t.Errorf("%s, then %s after %v", connecting, snapshot.Lanes[0].Phase, time.Since(started))
		}
	})
}
