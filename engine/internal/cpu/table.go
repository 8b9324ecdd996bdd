package cpu

import (
	"reflect"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// compilers has the function that compiles each type of op. Each file enters its own ops.
var compilers = make(map[reflect.Type]func(*compiler))

func register[Op ops.Op](compile func(c *compiler, op Op, in []*plan.Tensor)) {
	compilers[reflect.TypeFor[Op]()] = func(c *compiler) { compile(c, c.op.(Op), c.call.In) }
}
