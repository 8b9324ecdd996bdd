// Package lower turns a pass into launches: it fuses the plan's calls, has each
// translated, and places their tensors. It needs no driver.
package lower

import (
	"fmt"
	"slices"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/plan"
)

// Compiled is a plan as launches.
type Compiled struct {
	// Body changes no state that training keeps, so a step can be abandoned during Body, but not during Update.
	Body, Update []kernels.Launch
	Sizes        plan.Sizes
}

// Cost is the sum of the launches' costs.
func (c *Compiled) Cost() (cost float64) {
	for _, l := range slices.Concat(c.Body, c.Update) {
		cost += l.Cost
	}
	return cost
}

// Translator returns the launches of a call, as kernels.Target.Launches does.
type Translator func(*kernels.Call) ([]kernels.Launch, error)

// Compile compiles one pass of a program.
func Compile(program backend.Program, pass plan.Pass, translate Translator) (*Compiled, error) {
	p, err := program.Plan(pass)
	if err != nil {
		return nil, err
	}
	calls, compiled := Fuse(program, p), &Compiled{}
	p.Calls = nil
	for _, c := range calls {
		launches, err := translate(c)
		if err != nil {
			return nil, fmt.Errorf("layer %s: %w", c.Layer, err)
		}
		compiled.Body = append(compiled.Body, launches...)
		placed := c.Call
		placed.Out = slices.Concat(c.Out, c.Scratch)
		p.Calls = append(p.Calls, placed)
	}
	if pass.Mode == plan.Train {
		var update kernels.Call
		compiled.Update = kernels.Update(&update, program.Optimizer, program.Precision, p.Sizes)
		p.Calls = append(p.Calls, plan.Call{Out: update.Scratch})
	}
	p.Place()
	compiled.Sizes = p.Sizes
	return compiled, nil
}
