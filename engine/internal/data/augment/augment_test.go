package augment

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/rng"
	"gpubench-tui/presets"
)

func TestMapMatchesSciPy(t *testing.T) {
	var fixtures struct {
		Cases []struct {
			Name      string
			Shape     ops.Shape
			Transform transform
			Pixels    []byte
			Want      []float64
		}
	}
	file, err := os.ReadFile("testdata/affine.json")
	if err == nil {
		err = json.Unmarshal(file, &fixtures)
	}
	if err != nil || len(fixtures.Cases) == 0 {
		t.Fatal("no fixtures:", err)
	}
	// Each of the two weights is off by half a step at most, on a slope of 255 at most.
	const tolerance = 2*255*0.5/fullWeight + 0.001
	for _, c := range fixtures.Cases {
		values := make([]float32, len(c.Want))
		NewSampler(c.Shape, nil, nil).Sample(values, c.Pixels, c.Transform.affine(c.Shape))
		for i, want := range c.Want {
			if got := float64(values[i]) * 255; !(math.Abs(got-want) <= tolerance) {
				t.Fatalf("%s: value %d is %.3f, want %.3f", c.Name, i, got, want)
			}
		}
	}
}

// fenced returns a page with no access on either side, so that a stray read faults.
func fenced(t *testing.T) []byte {
	page := os.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, 3*page, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err == nil {
		t.Cleanup(func() { _ = syscall.Munmap(memory) })
		err = syscall.Mprotect(memory[page:2*page], syscall.PROT_READ|syscall.PROT_WRITE)
	}
	if err != nil {
		t.Fatal(err)
	}
	return memory[page : 2*page]
}

func TestFastPathsMatchThePlainLoop(t *testing.T) {
	page := fenced(t)
	_, _ = rand.NewChaCha8([32]byte{}).Read(page)
	widest := presets.Augment{RotationDegrees: 360, WidthShift: 1, HeightShift: 1, ShearDegrees: 80, Zoom: 0.99}
	full, _ := presets.AugmentNamed("full")
	rapid.Check(t, func(t *rapid.T) {
		shape := ops.Shape{
			H: rapid.IntRange(1, 30).Draw(t, "H"), W: rapid.IntRange(1, 40).Draw(t, "W"),
			C: rapid.SampledFrom([]int{1, 3}).Draw(t, "C"),
		}
		length, seed := shape.SampleLen(), rapid.Uint64().Draw(t, "seed")
		sampler := NewSampler(shape, []float64{0.485, 0.456, 0.406}, []float64{0.229, 0.224, 0.225})
		for _, affine := range []Affine{identity, sampler.mirror, Draw(full, shape, seed, 0, 0), Draw(widest, shape, seed, 0, 0)} {
			for _, pixels := range [][]byte{page[:length], page[len(page)-length:]} {
				const guard = 32
				got, want := make([]float32, guard+length+guard), make([]float32, guard+length+guard)
				sampler.Sample(got[guard:][:length], pixels, affine)
				sampler.warp(want[guard:][:length], pixels, affine)
				if !slices.Equal(got, want) {
					t.Fatalf("through %+v:\n got %v\nwant %v", affine, got, want)
				}
			}
		}
	})
}

func TestEachChannelHasItsOwnMeanAndDeviation(t *testing.T) {
	values := make([]float32, 3)
	NewSampler(ops.Shape{H: 1, W: 1, C: 3}, []float64{0.5, 0.1, 1}, []float64{0.25, 0.5, 2}).
		Sample(values, []byte{255, 51, 0}, identity)
	for c, want := range []float64{2, 0.2, -0.5} {
		if !(math.Abs(float64(values[c])-want) < 1e-6) {
			t.Errorf("channel %d is %v, want %v", c, values[c], want)
		}
	}
}

func TestDrawsFillTheirRanges(t *testing.T) {
	ranges := presets.Augment{
		RotationDegrees: 40, WidthShift: 0.1, HeightShift: 0.3, ShearDegrees: 5, Zoom: 0.2, HorizontalFlip: true,
	}
	const draws = 4000
	var seen [7][]float64
	flips := 0
	for i := range uint32(draws) {
		d := drawTransform(ranges, ops.Shape{H: 100, W: 200}, rng.New(1, rng.Augment).Sub(i))
		for k, value := range [...]float64{
			d.RotationDegrees, d.ShearDegrees, d.ShiftY, d.ShiftX, d.ZoomY - 1, d.ZoomX - 1, d.ZoomY - d.ZoomX,
		} {
			seen[k] = append(seen[k], value)
		}
		if d.Flip {
			flips++
		}
	}
	for k, limit := range [...]float64{40, 5, 30, 20, 0.2, 0.2, 0.4} {
		for _, reach := range []float64{-slices.Min(seen[k]), slices.Max(seen[k])} {
			if !(0.9*limit < reach && reach <= limit*1.000001) {
				t.Errorf("parameter %d reaches %v, want nearly %v", k, reach, limit)
			}
		}
	}
	if flips < draws*45/100 || flips > draws*55/100 {
		t.Errorf("%d of %d draws flip", flips, draws)
	}
}

func TestMapFollowsSeedEpochAndFile(t *testing.T) {
	shape := ops.Shape{H: 28, W: 28, C: 1}
	full, _ := presets.AugmentNamed("full")
	maps := map[Affine]bool{}
	for i := range 2 * 27 {
		maps[Draw(full, shape, uint64(i%3), i/3%3, i/9%3)] = true
	}
	if len(maps) != 27 {
		t.Errorf("27 combinations, drawn twice, gave %d maps", len(maps))
	}
}
