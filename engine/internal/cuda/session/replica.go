package session

import (
	"context"
	"slices"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/plan"
)

// Replica is a session that trains with others. Each step is split in
// two, so that the replicas can add up their gradients in between.
type Replica struct{ *Session }

// AsReplica makes an unused session a replica. All its waits then ask giveUp whether to go on.
func (s *Session) AsReplica(giveUp gpu.GiveUp) Replica {
	s.isReplica, s.giveUp = true, giveUp
	return Replica{s}
}

// GPU returns the GPU that the replica runs on.
func (r Replica) GPU() *gpu.GPU { return r.gpu }

// Gradients returns the stream that a sum must be queued on, and the words to sum.
func (r Replica) Gradients() (stream driver.Stream, at driver.Pointer, words int) {
	return r.compute, r.spaces[plan.Grads].Pointer, r.sizes.Len(plan.Grads)
}

// PollIsDue says whether Poll may find something that Outcomes lacks.
func (r Replica) PollIsDue() bool { return r.pollIsDue() }

// Outcomes returns the outcomes that polls have found and Discard has not dropped.
func (r Replica) Outcomes() []backend.Outcome { return r.outcomes }

// Discard drops the first outcomes.
func (r Replica) Discard(count int) { r.outcomes = slices.Delete(r.outcomes, 0, count) }

// The methods below must be called on the GPU's thread.

// Begin queues work as far as the sum. Whatever it returns, Finish must follow.
func (r Replica) Begin(ctx context.Context, work backend.Work) error { return r.begin(ctx, work) }

// Finish queues the rest of the work, or abandons it.
func (r Replica) Finish(commit bool) error { return r.finish(commit) }

// Drain waits for the steps in flight.
func (r Replica) Drain(ctx context.Context) error { return r.waitUntil(ctx, 0) }

// Fence waits for everything that is on the stream, even if it is no step.
func (r Replica) Fence(ctx context.Context) error {
	if err := r.driver.Record(r.compute, r.fences[0]); err != nil {
		return err
	}
	return r.waitFor(ctx, r.fences[0])
}

// Poll asks the driver about all the replica's work, even a step that has only begun. That is how a GPU's faults come to light.
func (r Replica) Poll() error {
	if step := r.begun; step != nil && step.summed {
		if _, err := r.driver.Reached(step.sumStart); err != nil {
			return err
		}
	}
	return r.poll()
}
