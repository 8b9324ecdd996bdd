// Package pool shares numbered tasks among goroutines that stay awake between
// one batch of tasks and the next, and sleep when no more come.
package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// patience is how long a goroutine spins before it sleeps. It spans the gaps
	// within a step and between steps, since waking takes as long as a small op.
	patience = 2 * time.Millisecond
	// spinsPerYield is some microseconds of spinning, after which other goroutines get a turn.
	spinsPerYield = 1 << 12
)

// counter has a cache line to itself.
type counter struct {
	atomic.Int64
	_ [120]byte
}

// Pool runs tasks. One goroutine at a time may use it, and works as its worker 0.
type Pool struct {
	// A batch ends when its tasks are done, not when every worker has looked in,
	// so a worker that has no core holds nobody up.
	unfinished counter
	// unclaimed counts the tasks that are left of each worker's share. A worker starts with its own,
	// whose data the batch before has often left in its cache, and then helps the others.
	unclaimed []counter
	closed    atomic.Bool

	// Only a worker that has claimed a task may read these.
	tasks int
	do    func(worker, task int)

	shifts   []func() // each worker's way through the unclaimed tasks
	around   func(shift func())
	sleepers atomic.Int32
	bell     sync.Cond
	running  sync.WaitGroup
}

// New starts a pool. A worker does each of its runs of tasks within a call of around.
func New(workers int, around func(shift func())) *Pool {
	p := &Pool{unclaimed: make([]counter, workers), around: around, bell: sync.Cond{L: new(sync.Mutex)}}
	for worker := range workers {
		p.shifts = append(p.shifts, func() { p.drain(worker) })
	}
	for i, shift := range p.shifts[1:] {
		p.running.Go(func() {
			for !p.closed.Load() {
				p.await(func() bool { return p.unclaimed[i+1].Load() > 0 || p.closed.Load() })
				around(shift)
			}
		})
	}
	return p
}

// Run calls do once for each task, and returns when all are done.
func (p *Pool) Run(tasks int, do func(worker, task int)) {
	p.tasks, p.do = tasks, do
	p.unfinished.Store(int64(tasks))
	for worker := range p.unclaimed {
		if share := p.start(worker+1) - p.start(worker); share > 0 {
			p.unclaimed[worker].Store(int64(share))
		}
	}
	if tasks > 1 {
		p.wake()
	}
	p.around(p.shifts[0])
	p.await(func() bool { return p.unfinished.Load() == 0 })
}

// Close stops the workers.
func (p *Pool) Close() {
	p.closed.Store(true)
	p.wake()
	p.running.Wait()
}

// start is the first task of a worker's share.
func (p *Pool) start(worker int) int { return (worker*p.tasks + len(p.shifts) - 1) / len(p.shifts) }

func (p *Pool) drain(worker int) {
	var done int64
	for i := range p.unclaimed {
		owner := (worker + i) % len(p.unclaimed)
		for share := &p.unclaimed[owner]; share.Load() > 0; {
			if left := share.Add(-1); left >= 0 {
				p.do(worker, p.start(owner+1)-1-int(left))
				done++
			}
		}
	}
	if done > 0 && p.unfinished.Add(-done) == 0 && worker != 0 {
		p.wake()
	}
}

// await returns once ready holds. Whoever makes it hold must call wake.
func (p *Pool) await(ready func() bool) {
	for start := time.Now(); time.Since(start) < patience; runtime.Gosched() {
		for range spinsPerYield {
			if ready() {
				return
			}
		}
	}
	p.bell.L.Lock()
	defer p.bell.L.Unlock()
	p.sleepers.Add(1)
	defer p.sleepers.Add(-1)
	for !ready() {
		p.bell.Wait()
	}
}

func (p *Pool) wake() {
	if p.sleepers.Load() > 0 {
		p.bell.L.Lock()
		defer p.bell.L.Unlock()
		p.bell.Broadcast()
	}
}
