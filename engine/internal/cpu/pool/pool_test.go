package pool

import (
	"runtime"
	"testing"
	"time"
)

func direct(shift func()) { shift() }

func TestEachTaskRunsOnce(t *testing.T) {
	for _, procs := range []int{1, 4} {
		before := runtime.GOMAXPROCS(procs)
		for _, workers := range []int{1, 2, 17} {
			p, byWorker, total := New(workers, direct), make([]int, workers), 0
			for tasks := range 200 {
				runs := make([]int, tasks)
				p.Run(tasks, func(worker, task int) {
					runs[task]++
					byWorker[worker]++
				})
				for task, count := range runs {
					if count != 1 {
						t.Fatalf("%d workers ran task %d of %d %d times", workers, task, tasks, count)
					}
				}
				total += tasks
			}
			p.Close()
			for _, count := range byWorker {
				total -= count
			}
			if total != 0 {
				t.Errorf("%d workers shared a number", workers)
			}
		}
		runtime.GOMAXPROCS(before)
	}
}

func TestIdleWorkersSleepAndAllWakeAgain(t *testing.T) {
	const workers = 4
	p := New(workers, direct)
	defer p.Close()
	for start := time.Now(); p.sleepers.Load() < workers-1; time.Sleep(patience) {
		if time.Since(start) > time.Minute {
			t.Fatal("idle workers are still spinning")
		}
	}
	var arrived counter
	p.Run(workers, func(worker, _ int) { // which ends only if all run at once
		for arrived.Add(1); arrived.Load() < workers; {
			runtime.Gosched()
		}
		time.Sleep(time.Duration(worker) * patience) // so the caller falls asleep too
	})
}
