package cli

import (
	"errors"

	script "gpubench-tui/internal/progress"
)

// scriptFlags says how to read a watched command's output.
type scriptFlags struct {
	Metric  []script.Metric `sep:"none" placeholder:"NAME=REGEX" help:"Read step, loss or any other figure from the output, with one group around the number. Repeatable."`
	Batch   count           `placeholder:"N" help:"Samples in one of the command's steps, on all its GPUs together."`
	JobSize jobSize         `group:"results" placeholder:"SIZE" help:"Project the time and cost of a job of so many samples, or steps without --batch, such as 10M."`
}

func (f scriptFlags) progress() script.Options {
	return script.Options{Metrics: f.Metric, Batch: int(f.Batch)}
}

func (f scriptFlags) checkScript(hasCommand bool) error {
	if !hasCommand && (len(f.Metric) > 0 || f.Batch != 0 || f.JobSize != 0) {
		return badInput(errors.New("--metric, --batch and --job-size are for the output of a command that watch starts; give one after --, or leave them out"))
	}
	return badInput(f.progress().Check())
}
