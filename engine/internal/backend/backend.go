// Package backend is the contract between the engine and the devices that run plans.
package backend

import (
	"context"
	"fmt"
	"time"

	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/resident"
	"gpubench-tui/internal/cards"
)

// Program is everything that a back end is built for.
type Program struct {
	Model     *graph.Model
	Seed      uint64       // of dropout and of sampling
	Optimizer optim.Config // unused without a Train pass
	// Passes are made ready by Open and counted by Need. Work of another
	// size is compiled when it first comes.
	Passes []plan.Pass

	// Precision is that of the passes. A CPU takes only dtype.Full.
	Precision dtype.Precision
	Libraries Libraries
	Pin       Pin
}

// Graph returns the graph of one pass, in the program's precision.
func (p Program) Graph(pass plan.Pass) (*graph.Graph, error) {
	g, err := p.Model.Graph(pass, p.Seed)
	if err == nil {
		g.Precision = p.Precision
	}
	return g, err
}

// LargestBatch is the largest batch among the program's passes in a mode, or 0 if it has none.
func (p Program) LargestBatch(mode plan.Mode) (largest int) {
	for _, pass := range p.Passes {
		if pass.Mode == mode {
			largest = max(largest, pass.Batch)
		}
	}
	return largest
}

// Plan returns a fresh, unplaced plan of one pass, with every space but the arena sized.
func (p Program) Plan(pass plan.Pass) (*plan.Plan, error) {
	g, err := p.Graph(pass)
	if err != nil {
		return nil, err
	}
	lowered := g.Lower()
	lowered.Sizes[plan.Optimizer] = p.Optimizer.Slots() * lowered.Sizes[plan.Grads]
	return lowered, nil
}

// Info describes a device.
type Info struct {
	Name    string // as --device takes it: "cpu", "cuda:0"
	Model   string // the maker's name for it
	Kernels string // the CPU's instruction set: "avx2", "portable"; "builtin" on a GPU
	// The rest is for GPUs alone.
	UUID        string       // as NVML spells it
	UUIDs       []string     // of several GPUs that work as one device
	Cards       []cards.Card // one for each GPU
	MemoryBytes int64
	// MemoryBytesPerSecond follows from the memory's clock and bus.
	MemoryBytesPerSecond float64
	// SharesRAM marks a GPU with no memory of its own, such as a GB10 or a Jetson.
	SharesRAM bool
	// Unusable says why Open would fail, with the remedy. It is nil for a usable device.
	Unusable error
}

// Memory is what a program takes in RAM and on a GPU.
type Memory struct{ HostBytes, DeviceBytes int64 }

// Device is hardware that can run programs.
type Device interface {
	Info() Info
	// Need says what Open would allocate, without allocating it.
	Need(Program) (Memory, error)
	// FreeBytes is how much of the device's own memory a program can have: 0 for the CPU.
	FreeBytes() (int64, error)
	// Open allocates a program's memory, zeroed, and readies its passes.
	Open(context.Context, Program) (Backend, error)
}

// Work is one pass over one batch.
type Work struct {
	Mode    plan.Mode
	Samples int
	Input   []float32 // NHWC, or tokens as ops.Words
	// Tokens is that of the pass. Generate has no Input and no Labels: it reads the space Streams, from Step.Position on.
	Tokens int
	// Picks take the place of Input while the back end holds a store.
	Picks  []resident.Pick
	Labels []int32
	Step   ops.Step
	Rates  optim.Rates // for Train
}

// Pass returns the pass that does the work.
func (w Work) Pass() plan.Pass { return plan.Pass{Mode: w.Mode, Batch: w.Samples, Tokens: w.Tokens} }

// Part returns the work on a range of the samples, which may be empty.
func (w Work) Part(first, end int) Work {
	values, labels := len(w.Input)/max(w.Samples, 1), len(w.Labels)/max(w.Samples, 1) // of each sample
	w.Samples, w.Input, w.Labels = end-first, w.Input[first*values:end*values], w.Labels[first*labels:end*labels]
	if w.Picks != nil {
		w.Picks = w.Picks[first:end]
	}
	w.Step.First += uint32(first)
	return w
}

// Outcome is the result of one Work.
type Outcome struct {
	// Correct counts labels, of which a sample may have many. It means nothing in generation.
	Samples, Correct int
	Loss             float32 // the labels' summed loss times Step.Scale
	// Skipped marks a step whose scaled gradients overflowed, and which so changed no weight.
	Skipped bool
	// Busy is the time that the device spent on the work, copying included, and
	// Idle the time since it ended the work before, both by the device's clock.
	Busy, Idle time.Duration
	// Communication is the part of Busy in which several GPUs added up their gradients.
	Communication time.Duration
	// GraphProblem says why a GPU has given up replaying its steps as graphs. It may end with a remedy.
	GraphProblem string
}

// Backend runs one program. One goroutine at a time may use it. After an error
// that is not the context's, only Close may be called.
type Backend interface {
	// Submit starts work, after all that came before. A Train pass ends with
	// the optimizer's update and optim.Track. Submit may return before the work
	// is done, but keeps none of its slices, and allocates nothing once a pass is ready.
	//
	// If the context ends, Submit returns its error promptly. The work is then
	// abandoned: it changes no state and has no Outcome.
	Submit(context.Context, Work) error
	// Wait returns when all submitted work is done, or the context ends.
	Wait(context.Context) error
	// Collect appends, in order, the outcomes that are ready and not yet collected. It does not wait.
	Collect(outcomes []Outcome) ([]Outcome, error)
	// Read fills to from the start of a space of words, as it is after all submitted work.
	Read(space plan.Space, to []float32) error
	// Write sets the start of a space, after all submitted work.
	Write(space plan.Space, from []float32) error
	// Close frees everything.
	Close() error
}

// Holder is a Backend that can make its own batches.
type Holder interface {
	// Hold copies a store to the device, after all submitted work, for Work.Picks to refer to.
	// With nil it frees the store, and Work has Input again. If it fails, it holds none.
	Hold(context.Context, *resident.Store) error
}

// Do runs one piece of work on a back end that has no other under way.
func Do(ctx context.Context, b Backend, work Work) (Outcome, error) {
	if err := b.Submit(ctx, work); err != nil {
		return Outcome{}, err
	}
	if err := b.Wait(ctx); err != nil {
		return Outcome{}, err
	}
	outcomes, err := b.Collect(nil)
	if err != nil {
		return Outcome{}, err
	}
	if len(outcomes) != 1 {
		return Outcome{}, fmt.Errorf("one pass gave %d outcomes", len(outcomes))
	}
	return outcomes[0], nil
}
