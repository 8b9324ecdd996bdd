package engine

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/data"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/rng"
	"gpubench-tui/internal/awake"
)

// In generation, run.place.Epoch counts the finished rounds, and run.place.Position the passes of the current one.

// encodePrompt returns nil if the job has no prompt.
func encodePrompt(job Job, dataset *data.Dataset) ([]int32, error) {
	tokens, err := dataset.Alphabet.Encode(job.Prompt)
	if err != nil {
		return nil, fmt.Errorf("--prompt has an unknown character: %w of %q; use only the characters that it has", err, dataset.Source)
	}
	return tokens, nil
}

// writePrompts starts each stream with the prompt, or with random tokens of its own. No pass writes over them.
func (r *run) writePrompts(b backend.Backend, count int) error {
	capacity, length := r.job.generation().Capacity, r.job.promptTokens()
	streams := make([]int32, count*capacity)
	for stream := range count {
		prompt, key := streams[stream*capacity:][:length], rng.New(r.job.Seed, rng.Samples).Sub(1).Sub(uint32(stream))
		for i := copy(prompt, r.prompt); i < length; i++ {
			prompt[i] = int32(key.Below(uint32(i), r.dataset.Vocabulary))
		}
	}
	return b.Write(plan.Streams, ops.Words(streams))
}

// generateWork is the next pass once each stream has added new tokens. With none yet, it takes the whole prompt.
func generateWork(streams, promptTokens, added int, number int64) backend.Work {
	work := backend.Work{
		Mode: plan.Generate, Samples: streams, Tokens: promptTokens,
		Step: ops.Step{Number: uint32(number), Scale: 1 / float32(streams)},
	}
	if added > 0 {
		work.Tokens, work.Step.Position = 1, uint32(promptTokens+added-1)
	}
	return work
}

// generate adds a token to every stream, and keeps the text when that ends a round.
func (r *run) generate(ctx context.Context) error {
	work := generateWork(r.segment.feed.Batch, r.job.promptTokens(), r.place.Position, r.submitted())
	step := pendingStep{submitted: awake.Now(), prompt: r.place.Position == 0}
	if err := r.backend.Submit(ctx, work); err != nil {
		return err
	}
	step.unmetered = step.prompt && r.job.Tokens > 1
	r.place.Position++
	if err := r.track(ctx, step); err != nil || r.place.Position < r.job.Tokens {
		return err
	}
	if err := r.settle(ctx); err != nil {
		return err
	}
	err := r.keepText()
	r.place = data.Place{Epoch: r.place.Epoch + 1}
	if now := r.clock.in(Running); err == nil && r.job.Writes && r.dataset.Alphabet != nil && now >= r.nextWriting {
		r.nextWriting = now + writeEvery
		r.report(Event{Writing: r.end.Text})
	}
	return err
}

// keepUnfinishedText keeps the partial text of a job that ended in its first round, unless the device is still busy.
func (r *run) keepUnfinishedText() error {
	if !r.job.generates() || r.end.Text != nil || r.place.Position == 0 || len(r.pending) > 0 {
		return nil
	}
	return r.keepText()
}

// keepText reads the first stream's new tokens in the round under way.
func (r *run) keepText() error {
	tokens := make([]int32, r.job.promptTokens()+r.place.Position)
	if err := r.backend.Read(plan.Streams, ops.Words(tokens)); err != nil {
		return err
	}
	r.end.Text = new(spell(tokens[r.job.promptTokens():], r.dataset.Alphabet))
	return nil
}

func spell(tokens []int32, alphabet data.Alphabet) string {
	if alphabet != nil {
		return alphabet.Decode(tokens)
	}
	numbers := make([]string, len(tokens))
	for i, token := range tokens {
		numbers[i] = strconv.Itoa(int(token))
	}
	return strings.Join(numbers, " ")
}
