package watch

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// meter times the threads of a tree's main process and of its workers.
type meter struct {
	at      time.Time
	threads map[int]map[int]thread // by process
}

// interval is what a program did between two looks.
type interval struct {
	roles         roles
	seconds       float64
	main, workers spent
	// shmBytes is 0 if /dev/shm could not be read.
	shmUsedBytes, shmBytes uint64
}

// look follows one of the tree's. A process counts from the second look that finds it.
func (m *meter) look(t *tree, now time.Time) interval {
	in := interval{roles: t.roles()}
	if !m.at.IsZero() {
		in.seconds = now.Sub(m.at).Seconds()
	}
	before := m.threads
	m.at, m.threads = now, map[int]map[int]thread{}
	measure := func(pid int) spent {
		m.threads[pid] = readThreads(t.proc, pid, before[pid])
		if len(before[pid]) == 0 || len(m.threads[pid]) == 0 {
			return spent{}
		}
		s := spentBetween(pid, before[pid], m.threads[pid], in.seconds)
		// Threads that have ended are only in the total of the process, which is rounded twice.
		s.ran = max(s.ran, (float64(t.members[pid].newTicks)-2)/ticksPerSecond)
		return s
	}
	in.main = measure(in.roles.main)
	for _, pid := range in.roles.workers {
		in.workers.add(measure(pid))
	}
	var shm unix.Statfs_t // the program's own, which differs from ours if it is in a container
	if unix.Statfs(fmt.Sprintf("%s/%d/root/dev/shm", t.proc, in.roles.main), &shm) == nil {
		in.shmUsedBytes, in.shmBytes = (shm.Blocks-shm.Bfree)*uint64(shm.Bsize), shm.Blocks*uint64(shm.Bsize)
	}
	return in
}
