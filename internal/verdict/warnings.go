package verdict

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// Warnings gives the reasons to doubt the figures of a run that has ended.
func Warnings(run result.Run) []result.Finding {
	lost, dropped, skipped := gpuLost(run), kernelDropped(run), skippedSteps(run)
	if len(run.Segments) == 0 || run.Segments[len(run.Segments)-1].SamplesPerSecond == nil {
		return list(lost, dropped, skipped, suspended(run))
	}
	last := run.Segments[len(run.Segments)-1]
	return list(lost, dropped, graphFailed(last, libraryFor(run.Config)), skipped, suspended(run), cmp.Or(tooShort(last.Speed), drifting(last.Speed)))
}

func suspended(run result.Run) *result.Finding {
	if run.Seconds.Suspended <= 0 {
		return nil
	}
	return &result.Finding{
		Kind: kindSuspended,
		Why:  fmt.Sprintf("It was suspended for %s, as by Ctrl-Z. Its times, energy and cost leave that out.", text.Seconds(run.Seconds.Suspended)),
		Next: "The hardware had that time to cool, so for a figure to quote, run it again without a break.",
	}
}

func graphFailed(segment result.Segment, library string) *result.Finding {
	if segment.GraphProblem == "" {
		return nil
	}
	cause, remedy, found := strings.Cut(segment.GraphProblem, "; ")
	switch {
	case found:
	case segment.Kernels == "cudnn":
		remedy = "try `--kernels builtin`, or a newer " + library + " or NVIDIA driver"
	default:
		remedy = "try a newer NVIDIA driver"
	}
	return &result.Finding{
		Kind: kindGraphFailed,
		Why:  "Kernels were launched one by one, which is slower than a CUDA graph: " + cause + ".",
		Next: "For the full speed, " + remedy + ".",
	}
}

func tooShort(speed engine.Speed) *result.Finding {
	if speed.Seconds >= trustedSeconds && speed.Steps >= leastTimedSteps {
		return nil
	}
	// Half a minute, or ten steps if they take longer.
	enoughSeconds := max(30, math.Ceil(speed.Seconds/float64(max(speed.Steps, 1)))*10)
	return &result.Finding{
		Kind: kindTooShort,
		Why:  fmt.Sprintf("The speed rests on only %s in %s.", text.Plural(speed.Steps, "step"), text.Seconds(speed.Seconds)),
		Next: fmt.Sprintf("Before you trust it, run for longer, with `--duration %.0fs` as the only limit.", enoughSeconds),
	}
}

func drifting(speed engine.Speed) *result.Finding {
	drift, direction := 100*number.Value(speed.Drift), "faster"
	if drift < 0 {
		drift, direction = -drift, "slower"
	}
	if !(drift >= driftPercent) {
		return nil
	}
	return &result.Finding{
		Kind: kindDrifting,
		Why:  fmt.Sprintf("The later part of the run was %s %s than the earlier.", text.Percentage(drift), direction),
		Next: "Stop other work on this machine, then measure the spread with `--repeat 5`.",
	}
}
