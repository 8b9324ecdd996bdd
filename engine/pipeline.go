package engine

import (
	"context"
	"errors"
	"fmt"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/data"
)

// spareShare keeps "auto" from filling the last twentieth of a GPU with a dataset: the driver
// needs some for kernels and graphs, and a job that runs from RAM must not fail for its sake.
const spareShare = 20

// deviceFor is findDevice, but refuses a device that cannot serve the job's pipeline or kernels.
func deviceFor(job Job) (device backend.Device, noGPU string, err error) {
	device, noGPU, err = findDevice(job.Device, job.Threads)
	switch {
	case err != nil:
		return nil, "", err
	case job.Pipeline != data.Device || isGPU(device):
		return device, noGPU, checkKernelsOn(device, job)
	case noGPU != "":
		return nil, "", fmt.Errorf("--pipeline device needs a GPU, so use --pipeline cached: %s", noGPU)
	}
	return nil, "", errors.New("--pipeline device needs a GPU; use --device cuda, or --pipeline cached")
}

// pipelinesFor lists the pipelines that a job may take, fastest first. One that has
// moved to the CPU does without the device pipeline until it returns.
func pipelinesFor(job Job, device backend.Device) []string {
	switch onHost := []string{data.Cached, data.Stream}; {
	case job.Pipeline == "auto" && isGPU(device):
		return append([]string{data.Device}, onHost...)
	case job.Pipeline == "auto", job.Pipeline == data.Device && !isGPU(device):
		return onHost
	}
	return []string{job.Pipeline}
}

func (r rig) holdsData() bool { return r.feed.Pipeline == data.Device }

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
