package watch

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"gpubench-tui/internal/result"
)

// doing is a thread's state. That of a process is the greatest of its threads'.
type doing int

const (
	asleep doing = iota
	onDisk
	active // running, or queued for a core
)

const leastLeadingShare = 0.02

// thread has the scheduler's totals, in nanoseconds.
type thread struct {
	ran, queued, turns uint64
	doing              doing
	// away says that it waits, and is known not to wait for another thread.
	away bool
}

// readThreads returns nothing if the kernel keeps no such totals. Most threads
// have not had a turn since the look before, and so cost only one small read.
func readThreads(proc string, pid int, before map[int]thread) map[int]thread {
	folder := fmt.Sprintf("%s/%d/task", proc, pid)
	entries, _ := os.ReadDir(folder) // the process may have just ended
	threads := make(map[int]thread, len(entries))
	for _, entry := range entries {
		id, _ := strconv.Atoi(entry.Name())
		totals, _ := os.ReadFile(folder + "/" + entry.Name() + "/schedstat")
		var now thread
		if _, err := fmt.Sscan(string(totals), &now.ran, &now.queued, &now.turns); err != nil || now.turns == 0 {
			continue
		}
		if was := before[id]; was.turns == now.turns && was.doing == asleep {
			now.away = was.away
		} else {
			now.doing, now.away = readDoing(folder, id)
		}
		threads[id] = now
	}
	return threads
}

// readDoing goes by where the thread waits in the kernel, as well as by its state. A wait for a FUSE
// mount, such as a bucket's, looks like sleep, and one for a lock, such as the GPU driver's, like a disk.
func readDoing(folder string, id int) (_ doing, away bool) {
	stat, err := readProcess(folder, id)
	if err != nil {
		return asleep, false
	}
	if stat.state == 'R' {
		return active, false
	}
	wchan, _ := os.ReadFile(fmt.Sprintf("%s/%d/wchan", folder, id)) // without it, the state decides
	place := string(wchan)
	onLock := strings.HasPrefix(place, "os_acquire") || strings.HasPrefix(place, "rwsem_")
	if stat.state == 'D' && !onLock || place == "request_wait_answer" {
		return onDisk, true
	}
	return asleep, strings.Contains(place, "nanosleep") || strings.Contains(place, "poll")
}

// spent is the time of one or more processes between looks, in seconds.
type spent struct {
	// seconds is the time that passed, once for each process. ran and queued add up all threads.
	seconds, ran, queued float64
	// These are the times for which the busiest thread of each, and its first, were active.
	busiest, first float64
	// looks counts what they were found doing. awayLooks has the first thread's state instead, where that was away.
	looks, awayLooks [active + 1]float64
}

func spentBetween(pid int, before, now map[int]thread, seconds float64) spent {
	s, state := spent{seconds: seconds}, asleep
	for id, t := range now {
		was := before[id]
		if t.ran < was.ran || t.queued < was.queued { // the id is another thread's by now
			was = thread{}
		}
		ran, queued := float64(t.ran-was.ran)/1e9, float64(t.queued-was.queued)/1e9
		s.ran, s.queued, s.busiest, state = s.ran+ran, s.queued+queued, max(s.busiest, ran+queued), max(state, t.doing)
		if id == pid {
			s.first = ran + queued
		}
	}
	s.looks[state] = 1
	if now[pid].away {
		state = now[pid].doing
	}
	s.awayLooks[state] = 1
	return s
}

func (s *spent) add(more spent) {
	s.seconds, s.ran, s.queued, s.busiest = s.seconds+more.seconds, s.ran+more.ran, s.queued+more.queued, s.busiest+more.busiest
	s.first += more.first
	for state := range more.looks {
		s.looks[state], s.awayLooks[state] = s.looks[state]+more.looks[state], s.awayLooks[state]+more.awayLooks[state]
	}
}

// split is of count processes. They were active for at least as long as their busiest threads, and at most as long
// as all of them, which is exact where one thread does the work. Within those bounds the looks decide. They
// also divide the rest, since the kernel times waits for the disk only if it has been told to.
func (s spent) split(count int) *result.TimeSplit {
	if s.seconds <= 0 {
		return nil
	}
	// OpenMP's threads spin on while the one that leads them sleeps. A first thread that does next to nothing leads none.
	looks, busiest := s.looks, s.busiest
	if s.awayLooks != s.looks && s.first >= leastLeadingShare*s.seconds {
		looks, busiest = s.awayLooks, s.first
	}
	share := func(part, other float64) float64 {
		if part == 0 {
			return 0
		}
		return part / (part + other)
	}
	seen := share(looks[active], looks[onDisk]+looks[asleep])
	busy := 100 * min(max(seen, busiest/s.seconds), (s.ran+s.queued)/s.seconds, 1)
	queued, disk := busy*share(s.queued, s.ran), (100-busy)*share(looks[onDisk], looks[asleep])
	return &result.TimeSplit{
		Count: count, Cores: s.ran / s.seconds * float64(count),
		RunningPercent: busy - queued, QueuedPercent: queued, DiskPercent: disk, AsleepPercent: 100 - busy - disk,
	}
}
