package engine

import (
	"context"
	"slices"
	"time"

	"gpubench-tui/engine/internal/data"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/awake"
)

// A model of characters can write a few lines now and then as it trains.

const (
	writtenCharacters  = 200
	writingTemperature = 0.8
	// A piece is cut short after longestWriting. The next is due after writeEvery of training,
	// and no sooner than keeps the writing to one part in writingShare.
	longestWriting = time.Second
	writeEvery     = 3 * time.Second
	writingShare   = 33
)

// writing is the clock's phase while text is written, which keeps that time out of every total. No event reports it.
const writing Phase = "writing"

// writes says whether the job writes text as it trains. One that only measures its speed does not.
func (j Job) writes() bool {
	return j.Writes && j.trains() && j.steps() && !j.Limits.Steady && j.Preset.IsTransformer() && data.HoldsCharacters(j.Data)
}

func (j Job) writingGeneration() graph.Generation {
	return graph.Generation{Capacity: min(1+writtenCharacters, j.Preset.Model.Transformer.Context), Temperature: writingTemperature}
}

// carriedTokens is how many tokens at the end of a full stream become the next prompt, when the context is too short for a whole piece of text.
func (j Job) carriedTokens() int {
	if capacity := j.writingGeneration().Capacity; capacity <= writtenCharacters {
		return capacity / 2
	}
	return 1
}

// writeIfDue is called between steps. It touches nothing that training reads.
func (r *run) writeIfDue(ctx context.Context) error {
	if r.clock.in(Running) < r.nextWriting || r.submitted() == 0 || !r.job.writes() {
		return nil
	}
	if err := r.settle(ctx); err != nil {
		return err
	}
	r.clock.enter(writing)
	start := awake.Now()
	tokens, err := r.write(ctx, start.Add(longestWriting))
	r.clock.enter(Running)
	if err != nil {
		return err
	}
	r.nextWriting = r.clock.in(Running) + max(writeEvery, writingShare*awake.Since(start))
	r.report(Event{Writing: new(r.dataset.Alphabet.Decode(tokens))})
	return nil
}

// write starts from a line feed, if the text has one, and returns the tokens that follow.
func (r *run) write(ctx context.Context, deadline time.Time) (written []int32, err error) {
	stream := make([]int32, r.job.writingGeneration().Capacity)
	stream[0] = int32(max(slices.Index(r.dataset.Alphabet, '\n'), 0))
	goesOn := func(length int) bool {
		return length == 0 || length < writtenCharacters && awake.Now().Before(deadline)
	}
	for prompt := 1; goesOn(len(written)); prompt = copy(stream, stream[len(stream)-r.job.carriedTokens():]) {
		if err := r.backend.Write(plan.Streams, ops.Words(stream)); err != nil {
			return nil, err
		}
		added := 0
		for ; prompt+added < len(stream) && goesOn(len(written)+added); added++ {
			if err := r.backend.Submit(ctx, generateWork(1, prompt, added, r.writingPasses)); err != nil {
				return nil, err
			}
			r.writingPasses++
		}
		if err := r.discardOutcomes(ctx); err != nil {
			return nil, err
		}
		if err := r.backend.Read(plan.Streams, ops.Words(stream)); err != nil {
			return nil, err
		}
		written = append(written, stream[prompt:][:added]...)
	}
	return written, nil
}
