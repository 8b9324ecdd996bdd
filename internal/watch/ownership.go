package watch

import (
	"slices"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/verdict"
	"gpubench-tui/monitor"
)

// A CUDA context takes more than this.
const leastContextBytes = 64 << 20

// ownership works out which GPU processes, and so which GPUs, are a program's.
// In a container, NVML may list the host's process ids, or none.
type ownership struct {
	// earlier has the processes from before a command started.
	earlier map[int]bool
	// proven has those that were found in the program's tree.
	proven map[int]bool
	// own and foreign have the GPUs, by UUID, on which such a process was seen.
	own, foreign map[string]bool
}

func newOwnership(before []monitor.GPU) *ownership {
	o := &ownership{earlier: map[int]bool{}, proven: map[int]bool{}, own: map[string]bool{}, foreign: map[string]bool{}}
	for _, gpu := range before {
		for _, process := range gpu.Processes {
			o.earlier[process.PID] = true
		}
	}
	return o
}

// isOwn takes a newcomer for the program's only while ids are not known to mean the same here.
func (o *ownership) isOwn(process monitor.GPUProcess) bool {
	return o.proven[process.PID] || len(o.proven) == 0 && process.Name == "" && !o.earlier[process.PID]
}

func (o *ownership) see(gpus []monitor.GPU, inTree func(pid int) bool) {
	for _, gpu := range gpus {
		for _, process := range gpu.Processes {
			if !inTree(process.PID) || o.earlier[process.PID] {
				continue
			}
			if len(o.proven) == 0 {
				clear(o.own) // which were guesses
			}
			o.proven[process.PID] = true
		}
	}
	for _, gpu := range gpus {
		for _, process := range gpu.Processes {
			if o.isOwn(process) {
				o.own[gpu.UUID] = true
			} else {
				o.foreign[gpu.UUID] = true
			}
		}
	}
}

// uses says whether the program may have used a GPU. Where no process of its was
// ever listed, that is one which nobody else is on, if it worked, its memory grew, or it
// was lost meanwhile. The work of a desktop that was already drawing does not count.
func (o *ownership) uses(gpu result.GPU) bool {
	if len(o.own) > 0 {
		return o.own[gpu.UUID]
	}
	grew := number.Value(gpu.PeakMemoryBytes)-number.Value(gpu.MemoryBeforeBytes) >= leastContextBytes
	desktop := number.Value(gpu.GraphicsProcessesBefore) > 0 && verdict.AtWork(gpu.UtilizationBeforePercent)
	return !o.foreign[gpu.UUID] && (grew || gpu.Lost || verdict.AtWork(gpu.MeanUtilizationPercent) && !desktop)
}

// atWork says whether a GPU that may be the program's is working just now.
func (o *ownership) atWork(gpus []monitor.GPU) bool {
	return slices.ContainsFunc(gpus, func(gpu monitor.GPU) bool {
		return verdict.AtWork(gpu.UtilizationPercent) && (o.own[gpu.UUID] || !o.foreign[gpu.UUID])
	})
}

func (o *ownership) pids(gpus []monitor.GPU) []int {
	var pids []int
	for _, gpu := range gpus {
		for _, process := range gpu.Processes {
			if o.isOwn(process) {
				pids = append(pids, process.PID)
			}
		}
	}
	return pids
}
