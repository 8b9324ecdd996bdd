package session

import (
	"slices"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/cudatest"
	"gpubench-tui/engine/internal/data/augment"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/resident"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
	"gpubench-tui/presets"
)

// gathersBehind checks an image that lies after this many other bytes.
func gathersBehind(t *testing.T, bytes int) {
	program := cudatest.Small(t)
	shape := program.Model.Input
	sampler, pixels := augment.NewSampler(shape, nil, nil), viewAs[byte](cudatest.Noise(shape.SampleLen()/4, 1))
	full, err := presets.AugmentNamed("full")
	must(t, err)
	store := resident.Store{Levels: sampler.Levels()}
	store.Add(make([]byte, bytes))
	pick := resident.Pick{StartByte: store.Add(pixels), Affine: augment.Draw(full, shape, 1, 0, 0)}

	b, work := open(t, program), cudatest.Step(program, 1)
	must(t, b.Hold(t.Context(), &store))
	work.Input, work.Picks = nil, []resident.Pick{pick}
	_, err = backend.Do(t.Context(), b, work)
	got, want := make([]float32, len(pixels)), make([]float32, len(pixels))
	must(t, err)
	must(t, b.Read(plan.Input, got))
	if sampler.Sample(want, pixels, pick.Affine); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAStoreLargerThanTheRing(t *testing.T) {
	if emulator.Inside(t, 1) {
		gathersBehind(t, 3*leastPinnedBytes+1)
	}
}

func TestAStoreOfOverTwoGibibytes(t *testing.T) {
	testenv.Exhaustive(t) // it takes 2 GiB of RAM
	if emulator.Inside(t, 1) {
		gathersBehind(t, 1<<31+5)
	}
}
