package doctor

import (
	"cmp"
	"fmt"
	"strings"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
)

func (f facts) cpu() Check {
	check := Check{Name: "CPU", Status: OK, Detail: fmt.Sprintf("%s; usable cores: %.3g; vector unit: %s",
		cmp.Or(f.machine.CPUModel, f.machine.Architecture), f.machine.Cores, cmp.Or(f.vector, text.Missing))}
	switch unit, _, fellBack := strings.Cut(f.vector, ", "); { // after which the engine says why
	case unit == plainKernels:
		check.Status, check.Remedy = Note, new("the CPU's kernels are plain Go here, so a GPU's lead will look larger than it is")
	case fellBack:
		check.Status, check.Remedy = Note, new("the CPU's fastest kernels are not used, so a GPU's lead will look larger than it is")
	}
	return check
}

// plainKernels is the name that the engine gives to having no vector unit.
const plainKernels = "portable"

func (f facts) ram() Check {
	total := number.Value(f.sample.Host.MemoryTotalBytes)
	if f.sample.Host.MemoryTotalBytes == nil {
		return Check{Name: "RAM", Status: Failed, Detail: "cannot read /proc/meminfo", Remedy: new("mount /proc")}
	}
	free := total - number.Value(f.sample.Host.MemoryUsedBytes)
	return Check{Name: "RAM", Status: OK, Detail: fmt.Sprintf("%s, of which %s can be had", text.Bytes(total), text.Bytes(free))}
}

func (t terminal) check() Check {
	const name, leastColumns, leastRows = "Terminal", 40, 12
	detail := fmt.Sprintf("%s, %dx%d", cmp.Or(t.name, "TERM is not set"), t.columns, t.rows)
	switch {
	case t.err != nil:
		return Check{Name: name, Status: Note, Detail: "the output is not one; only the console needs it", Remedy: new("with ssh, add -t")}
	case t.name == "dumb":
		return Check{Name: name, Status: Note, Detail: detail + "; the console cannot draw on it", Remedy: new("set TERM, as to xterm-256color")}
	case t.columns < leastColumns || t.rows < leastRows:
		return Check{Name: name, Status: Note, Detail: detail + "; too small for the console", Remedy: new("enlarge the window, to 80x24 or more")}
	}
	return Check{Name: name, Status: OK, Detail: detail}
}
