package engine

import (
	"context"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/data"
)

// spareShare keeps "auto" from filling the last twentieth of a GPU with a dataset: the driver
// needs some for kernels and graphs, and a job that runs from RAM must not fail for its sake.
const spareShare = 20

// pipelinesFor lists the pipelines that a job may take, fastest first. A job with
// --pipeline device that has moved to the CPU uses the host's pipelines there.
func pipelinesFor(job Job, device backend.Device) []string {
	switch onHost := []string{data.Cached, data.Stream}; {
	case job.Pipeline == "auto" && isGPU(device) && !job.Preset.IsTransformer():
		return append([]string{data.Device}, onHost...)
	case job.Pipeline == "auto", job.Pipeline == data.Device && !isGPU(device):
		return onHost
	}
	return []string{job.Pipeline}
}

func (s segment) holdsData() bool { return s.feed.Pipeline == data.Device }

// hold gives a back end the dataset that a feed needs it to have, or has it free one that is not needed.
func (r *run) hold(ctx context.Context, b backend.Backend, feed *data.Feed) error {
	holder, ok := b.(backend.Holder)
	if !ok {
		return nil
	}
	if feed.Store() != nil {
		r.report(Event{Loading: &Loading{What: "copying the dataset to the GPU"}})
	}
	return holder.Hold(ctx, feed.Store())
}
