package watch

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
)

// loaderName is what PyTorch calls the workers of a DataLoader.
const loaderName = "pt_data_worker"

// Beside a worker that has lately used this many ticks in a look, one with a tenth of that belongs to a loader not in use.
const busyWorkerTicks = 10

// roles says which of a tree's processes trains, and which work for it. Launchers, loggers and other ranks are neither.
type roles struct {
	main       int // 0 if the tree has ended
	workers    []int
	dataLoader bool
}

// roles takes the owner of a DataLoader's workers for the main process, or else
// the process that has lately been busiest, itself or through its forks.
func (t *tree) roles() roles {
	pids := slices.DeleteFunc(slices.Collect(maps.Keys(t.members)), func(pid int) bool { return t.members[pid].state == 'Z' })
	slices.SortFunc(pids, func(a, b int) int {
		return cmp.Or(cmp.Compare(t.members[b].recentTicks, t.members[a].recentTicks), cmp.Compare(b, a))
	})
	loaders := slices.DeleteFunc(slices.Clone(pids), func(pid int) bool { return t.members[pid].name != loaderName || t.owner(pid) == pid })
	r := roles{dataLoader: len(loaders) > 0}
	if r.dataLoader {
		pids = loaders
	}
	if len(pids) == 0 {
		return r
	}
	r.main = t.owner(pids[0])
	if r.dataLoader && slices.ContainsFunc(pids, func(pid int) bool { return t.owner(pid) == t.main }) {
		r.main = t.main // stay with one rank
	}
	t.main = r.main
	r.workers = slices.DeleteFunc(pids, func(pid int) bool { return pid == r.main || t.owner(pid) != r.main })
	if len(r.workers) > 0 {
		most := t.members[r.workers[0]].recentTicks
		r.workers = slices.DeleteFunc(r.workers, func(pid int) bool { return most >= busyWorkerTicks && t.members[pid].recentTicks < most/10 })
	}
	return r
}

// owner is the process for which a worker works. Any other process is its own.
func (t *tree) owner(pid int) int {
	member := t.members[pid]
	if !member.forked && member.name != loaderName || !t.has(member.parent) {
		return pid
	}
	if parent := t.members[member.parent]; t.has(parent.parent) && t.isForkServer(member.parent) {
		return parent.parent
	}
	return member.parent
}

// isForkServer knows the process through which Python starts workers, by default since 3.14.
func (t *tree) isForkServer(pid int) bool {
	member := t.members[pid]
	if member.forkServer == nil {
		arguments, _ := os.ReadFile(fmt.Sprintf("%s/%d/cmdline", t.proc, pid)) // it may have just ended
		member.forkServer = new(bytes.Contains(arguments, []byte("multiprocessing.forkserver")))
		t.members[pid] = member
	}
	return *member.forkServer
}
