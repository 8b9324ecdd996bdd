// Command logits prints what a preset's model computes from saved weights, in
// evaluation mode on the CPU back end. It serves scripts/check-weights.
//
//	logits PRESET WEIGHTS <samples >logits
//
// Both streams are little-endian float32, and the samples are NHWC.
package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cpu"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/models"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/weights"
	"gpubench-tui/presets"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "logits:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: logits PRESET WEIGHTS <samples >logits")
	}
	preset, err := presets.Load(args[0])
	if err != nil {
		return err
	}
	model, err := models.New(preset, models.Sample(preset), preset.Data.Classes)
	if err != nil {
		return err
	}
	saved, err := weights.Load(ctx, args[1], model)
	if err != nil {
		return err
	}
	defer saved.Close()
	work, err := readBatch(os.Stdin, model.Input.SampleLen())
	if err != nil {
		return err
	}
	logits, err := infer(ctx, model, saved, work)
	if err != nil {
		return err
	}
	return binary.Write(os.Stdout, binary.LittleEndian, logits)
}

func readBatch(from io.Reader, sampleLen int) (backend.Work, error) {
	raw, err := io.ReadAll(from)
	if err != nil {
		return backend.Work{}, err
	}
	if len(raw) == 0 || len(raw)%(4*sampleLen) != 0 {
		return backend.Work{}, fmt.Errorf("got %d bytes; give whole samples of %d bytes each", len(raw), 4*sampleLen)
	}
	samples := len(raw) / 4 / sampleLen
	work := backend.Work{Mode: plan.Infer, Samples: samples, Input: make([]float32, len(raw)/4), Labels: make([]int32, samples)}
	_, err = binary.Decode(raw, binary.LittleEndian, work.Input)
	return work, err
}

func infer(ctx context.Context, model *graph.Model, saved weights.Source, work backend.Work) ([]float32, error) {
	b, err := cpu.New(runtime.GOMAXPROCS(0)).Open(ctx, backend.Program{Model: model, Passes: []plan.Pass{work.Pass()}})
	if err != nil {
		return nil, err
	}
	defer b.Close()
	if err := saved.To(ctx, b); err != nil {
		return nil, err
	}
	if _, err := backend.Do(ctx, b, work); err != nil {
		return nil, err
	}
	logits := make([]float32, work.Samples*model.Logits)
	return logits, b.Read(plan.Logits, logits)
}
