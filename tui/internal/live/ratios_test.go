package live

import (
	"slices"
	"strings"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/tui/internal/results"
	"gpubench-tui/tui/internal/screentest"
)

func TestAHeadlineAgreesWithTheNotesUnderIt(t *testing.T) {
	for _, test := range []struct {
		status         engine.Status
		segments       int
		headline, note string
	}{
		{engine.Finished, 1, "B is 1.59x as fast as A.", "Fastest"},
		{engine.Stopped, 1, "B is 1.59x as fast as A.", "so its steady speed is compared"},
		{engine.Finished, 2, "B is 1.59x as fast as A's last segment.", "so only its segments' speeds are compared"},
		{engine.Diverged, 1, "", "so it is not ranked"},
		{engine.Failed, 2, "", "so it is not ranked"},
	} {
		s := screentest.Training(1, 2)
		s.Phase, s.Points, s.Value = engine.Ended, 0, func(i int) float64 { return []float64{100, 159}[i%2] }
		root, view := liveOf(s)
		run, probe := &view.state.Lanes[0].Run, &view.state.Lanes[1]
		run.Status, run.Segments = test.status, slices.Repeat(run.Segments, test.segments)
		probe.ProbeOf, probe.ProbeSegment, probe.Run.Probe, probe.Run.Segments = 0, test.segments-1, true, probe.Run.Segments[:1]
		view.result = results.NewReport(view.state.Runs())

		frame := screentest.Frame(root, 200, 60)
		if !strings.Contains(frame, test.headline) || !strings.Contains(frame, test.note) {
			t.Errorf("%+v shows:\n%s", test, frame)
		}
		for _, comparing := range []string{"as fast", "x the first", "━"} {
			if test.headline == "" && strings.Contains(frame, comparing) {
				t.Errorf("a run that %s has %q:\n%s", test.status, comparing, frame)
			}
		}
	}
}
