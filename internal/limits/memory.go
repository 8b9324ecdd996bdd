package limits

import (
	"context"
	"fmt"
	"math"
	"path/filepath"

	"github.com/shirou/gopsutil/v4/common"
	"github.com/shirou/gopsutil/v4/mem"
)

func (s system) readMemory() (total, available uint64, err error) {
	proc := filepath.Join(s.root, "proc")
	ctx := context.WithValue(context.Background(), common.EnvKey, common.EnvMap{common.HostProcEnvKey: proc})
	machine, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil {
		return 0, 0, fmt.Errorf("cannot read %s/meminfo; check that /proc is mounted: %w", proc, err)
	}
	if machine.Total == 0 {
		return 0, 0, fmt.Errorf("%s/meminfo gives no total; check that /proc is mounted", proc)
	}
	total, available = machine.Total, machine.Available
	for _, g := range s.memory {
		if limit, held, ok := g.memoryBytes(); ok {
			total = min(total, limit)
			available = min(available, remainder(limit, held))
		}
	}
	return total, min(total, available), nil
}

// memoryBytes returns a group's limit, if it has one, and the memory in it that
// cannot be reclaimed. The kernel's file lists leave out tmpfs and shared
// memory, which rightly count as held. Past memory.high a process is not killed,
// but is slowed so much that its speed would mean nothing.
func (g group) memoryBytes() (limit, held uint64, ok bool) {
	limit = math.MaxUint64
	for _, file := range []string{"memory.max", "memory.high"} {
		if value, isSet := g.number(file); isSet {
			limit, ok = min(limit, value), true
		}
	}
	if ok {
		used, _ := g.number("memory.current")
		stat := g.statistics("memory.stat")
		return limit, remainder(used, stat["active_file"]+stat["inactive_file"]), true
	}
	if limit, ok = g.number("memory.limit_in_bytes"); ok {
		used, _ := g.number("memory.usage_in_bytes")
		stat := g.statistics("memory.stat")
		// This one covers ancestors that a container cannot see.
		if inherited, known := stat["hierarchical_memory_limit"]; known {
			limit = min(limit, inherited)
		}
		return limit, remainder(used, stat["total_active_file"]+stat["total_inactive_file"]), true
	}
	return 0, 0, false
}

func remainder(whole, part uint64) uint64 { return whole - min(whole, part) }
