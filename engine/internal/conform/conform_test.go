package conform

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/engine/internal/rng"
	"gpubench-tui/internal/test/testenv"
)

// The slope of the loss along a tensor's own gradient, and along a random half
// of it, must be what the gradient says.
func TestReferenceGradientsAgreeWithFiniteDifferences(t *testing.T) {
	testenv.Arithmetic(t)
	for _, c := range Cases() {
		if c.ties || c.scale != 1 || c.generates() { // no slope exists at a tie, and huge losses round it away
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			program, err := c.program()
			if err != nil {
				t.Fatal(err)
			}
			key := rng.New(1, rng.Samples)
			scenario, machine := c.scenario(program, program.Passes[0], key), reference.Open(program)
			loss := func(params []float32) float64 {
				scenario.state[plan.Params] = params
				outcome, err := scenario.run(t.Context(), machine)
				if err != nil {
					t.Fatal(err)
				}
				return float64(outcome.Loss)
			}
			start := scenario.state[plan.Params]
			loss(start)
			grads := make([]float32, len(start))
			if err := machine.Read(plan.Grads, grads); err != nil {
				t.Fatal(err)
			}

			for _, stored := range program.Model.Stored {
				if stored.Space != plan.Params {
					continue
				}
				direction, squares := make([]float32, len(start)), 0.0
				for j := range stored.Len() {
					i := stored.Offset/plan.WordBytes + j
					direction[i] = grads[i] + float32(math.Abs(float64(grads[i])))*key.Uniform(uint32(i))
					squares += float64(direction[i]) * float64(direction[i])
				}
				up, down, want := slices.Clone(start), slices.Clone(start), 0.0
				for i, d := range direction {
					step := d * float32(5e-4/math.Sqrt(squares))
					up[i], down[i] = start[i]+step, start[i]-step
					want += float64(up[i]-down[i]) * float64(grads[i])
				}
				got := loss(up) - loss(down)
				if !(math.Abs(got-want) <= 0.02*want+3e-7) || want < 3e-6 {
					t.Errorf("%s's %s: the loss moved by %g, and the gradient says %g",
						stored.Layer, roleNames[stored.Role], got, want)
				}
			}
		})
	}
}

// spoiled is the reference with one element of one space changed.
type spoiled struct {
	backend.Device
	backend.Backend
	space plan.Space
	spoil func(float32) float32
}

func (s spoiled) Open(_ context.Context, program backend.Program) (backend.Backend, error) {
	s.Backend = reference.Open(program)
	return s, nil
}

func (s spoiled) Read(space plan.Space, to []float32) error {
	err := s.Backend.Read(space, to)
	if space == s.space {
		to[1] = s.spoil(to[1])
	}
	return err
}

func TestCheckFindsFaults(t *testing.T) {
	c := batchNorm("batch norm", nhwc(3, 2, 2, 3), false)
	if _, err := c.Check(t.Context(), spoiled{space: plan.Arena}); err != nil {
		t.Fatalf("with no fault: %v", err)
	}
	faults := map[string]func(float32) float32{
		"NaN":      func(float32) float32 { return float32(math.NaN()) },
		"infinity": func(float32) float32 { return float32(math.Inf(1)) },
		"drift":    func(v float32) float32 { return v + 0.002 },
	}
	for space, named := range map[plan.Space]string{
		plan.Logits: "output", plan.Grads: "gradient of head", plan.Params: "weights",
		plan.Running: "running", plan.Optimizer: "optimizer",
	} {
		for name, fault := range faults {
			_, err := c.Check(t.Context(), spoiled{space: space, spoil: fault})
			if err == nil || !strings.Contains(err.Error(), named) {
				t.Errorf("%s in the %s gave %v", name, named, err)
			}
		}
	}
}
