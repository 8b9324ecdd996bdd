package watch

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// The kernel reports CPU time in hundredths of a second on every architecture that we build for.
const ticksPerSecond = 100

// forkedFlag is the kernel's PF_FORKNOEXEC.
const forkedFlag = 0x40

// process is what /proc/PID/stat says, and what a tree adds to that.
type process struct {
	name                  string
	forked                bool // and still runs its parent's program
	state                 byte
	parent                int
	ticks, started, pages uint64 // ticks has those of the children that it has waited for
	ownTicks              uint64

	// newTicks are its own since the look before, and recentTicks a moving average of those.
	newTicks    uint64
	recentTicks float64
	diskBytes   uint64 // read so far, with the children that it has waited for
	forkServer  *bool  // nil until that is asked
}

func readProcess(proc string, pid int) (process, error) {
	stat, err := os.ReadFile(proc + "/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return process{}, err
	}
	// The name comes second, in brackets, and may hold anything. fields[0] is the third.
	opens, closes := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	fields := strings.Fields(string(stat[closes+1:]))
	if len(fields) < 22 || closes <= opens {
		return process{}, errors.New("its stat file is cut short")
	}
	field := func(place int) uint64 {
		value, _ := strconv.ParseUint(fields[place-3], 10, 64)
		return value
	}
	state := fields[0][0]
	if state == 'Z' && field(20) > 1 { // only its first thread has ended
		state = 'S'
	}
	return process{
		name: string(stat[opens+1 : closes]), forked: field(9)&forkedFlag != 0, ownTicks: field(14) + field(15),
		state: state, parent: int(field(4)), ticks: field(14) + field(15) + field(16) + field(17), started: field(22), pages: field(24),
	}, nil
}

func readDiskBytes(proc string, pid int) (read uint64, err error) {
	totals, _ := os.ReadFile(proc + "/" + strconv.Itoa(pid) + "/io") // then the scan fails
	_, figure, _ := strings.Cut(string(totals), "\nread_bytes:")
	_, err = fmt.Sscan(figure, &read)
	return read, err
}

// tree follows a process and its descendants, those that lose their parent included.
type tree struct {
	proc    string
	root    int
	members map[int]process
	// listed is every process at the last look. Only newcomers can be new members.
	listed map[int]bool
	// departedTicks is the time of members that no other member waited for.
	departedTicks, ticks uint64
	// These are likewise, of what was read from storage.
	departedBytes, diskBytes uint64
	diskKnown                bool
	// main is the main process at the last look.
	main int
}

// usage is a tree's state at one moment.
type usage struct {
	cpuSeconds float64 // so far
	// largestBytes is the most that one process has in RAM. A sum would count forked workers' shared pages many times.
	largestBytes        uint64
	processes, runnable int
	rootEnded           bool
	// stopped says that a signal has stopped the root, and that no other member runs.
	stopped bool
	// diskBytes is what has been read from storage so far, if diskKnown.
	diskBytes uint64
	diskKnown bool
}

func newTree(proc string, root int) (*tree, error) {
	first, err := readProcess(proc, root)
	return &tree{proc: proc, root: root, members: map[int]process{root: first}}, err
}

func (t *tree) has(pid int) bool {
	_, member := t.members[pid]
	return member
}

func (t *tree) look() usage {
	t.dropEnded()
	t.adoptNewcomers()
	var u usage
	ticks, diskBytes := t.departedTicks, t.departedBytes
	for pid, member := range t.members {
		if read, err := readDiskBytes(t.proc, pid); err == nil {
			member.diskBytes, t.diskKnown = read, true
			t.members[pid] = member
		}
		ticks, diskBytes = ticks+member.ticks, diskBytes+member.diskBytes
		u.largestBytes = max(u.largestBytes, member.pages*uint64(os.Getpagesize()))
		if member.state != 'Z' {
			u.processes++
		}
		if member.state == 'R' {
			u.runnable++
		}
	}
	// A child that ends during a look is missed until its parent is read again.
	t.ticks, t.diskBytes = max(t.ticks, ticks), max(t.diskBytes, diskBytes)
	u.diskBytes, u.diskKnown = t.diskBytes, t.diskKnown
	u.cpuSeconds, u.rootEnded = float64(t.ticks)/ticksPerSecond, !t.has(t.root) || t.members[t.root].state == 'Z'
	u.stopped = t.members[t.root].state == 'T' && u.runnable == 0
	return u
}

func (t *tree) dropEnded() {
	alive := make(map[int]process, len(t.members))
	for pid, was := range t.members {
		if now, err := readProcess(t.proc, pid); err == nil && now.started == was.started {
			now.diskBytes, now.forkServer, now.newTicks = was.diskBytes, was.forkServer, now.ownTicks-min(was.ownTicks, now.ownTicks)
			now.recentTicks = 0.8*was.recentTicks + 0.2*float64(now.newTicks)
			alive[pid] = now
		} else if !t.has(was.parent) {
			t.departedTicks, t.departedBytes = t.departedTicks+was.ticks, t.departedBytes+was.diskBytes
		}
	}
	t.members = alive
}

func (t *tree) adoptNewcomers() {
	folder, err := os.Open(t.proc)
	if err != nil {
		return
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(-1) // what was read will do
	listed, newcomers := make(map[int]bool, len(names)), map[int]process{}
	children := map[int][]int{}
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		if listed[pid] = true; t.listed[pid] || t.has(pid) {
			continue
		}
		if newcomer, err := readProcess(t.proc, pid); err == nil {
			newcomers[pid], children[newcomer.parent] = newcomer, append(children[newcomer.parent], pid)
		}
	}
	t.listed = listed
	for parents := slices.Collect(maps.Keys(t.members)); len(parents) > 0; parents = parents[1:] {
		for _, pid := range children[parents[0]] {
			t.members[pid], parents = newcomers[pid], append(parents, pid)
		}
	}
}
