// Package limits says how much CPU and memory this process may use, which in a
// container is less than the machine has.
package limits

import (
	"math"
	"sync"
)

// A system is a view of /proc and of the control groups, innermost first.
type system struct {
	root                 string
	cpu, cpuacct, memory []group
}

func systemAt(root string) system {
	return system{
		root:    root,
		cpu:     findGroups(root, "cpu"),
		cpuacct: findGroups(root, "cpuacct"),
		memory:  findGroups(root, "memory"),
	}
}

// The groups are found once; their limits are read at each call, since a
// container can be resized.
var thisSystem = sync.OnceValue(func() system { return systemAt("/") })

// Cores returns the cores that the affinity mask and the cgroup's quota allow.
func Cores() float64 { return ReadCPU().Cores }

// Threads returns the number of threads that keeps the usable cores busy.
func Threads() int { return int(math.Ceil(Cores())) }

// ReadCPU returns what Cores is made from.
func ReadCPU() CPU { return thisSystem().readCPU(affinity()) }

// Memory returns, in bytes, the memory that this process may use and how much of
// it is still to be had: each the lesser of the machine's and the cgroup's. Page
// cache that the kernel can reclaim counts as available, and swap does not.
func Memory() (total, available uint64, err error) { return thisSystem().readMemory() }
