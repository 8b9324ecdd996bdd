package hostprobe

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/sys/unix"

	"gpubench-tui/internal/limits"
)

type probe func(context.Context, time.Duration) (float64, error)

// probes prepare each probe within its own subtest, so that the one of the disk can be skipped.
var probes = map[string]func(testing.TB) probe{
	"cores": func(testing.TB) probe { return Cores },
	"ram":   func(testing.TB) probe { return RAMBandwidth },
	"disk": func(tb testing.TB) probe {
		folder := diskFolder(tb)
		return func(ctx context.Context, budget time.Duration) (float64, error) { return DiskRead(ctx, budget, folder) }
	},
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func TestProbesNeedNoBudget(t *testing.T) {
	for name, prepare := range probes {
		t.Run(name, func(t *testing.T) {
			if value, err := prepare(t)(t.Context(), 0); err != nil || !(value > 0) || math.IsInf(value, 0) {
				t.Error(value, err)
			}
		})
	}
}

func TestProbesEndWithTheirContext(t *testing.T) {
	for name, prepare := range probes {
		t.Run(name, func(t *testing.T) {
			measure := prepare(t)
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
			defer cancel()
			if value, err := measure(ctx, time.Hour); value != 0 || !errors.Is(err, context.DeadlineExceeded) {
				t.Error(value, err)
			}
		})
	}
}

func TestSpinLeavesOutStalls(t *testing.T) {
	// Each 10 ms has 6 ms of short steps, and a jump of 4 ms.
	var now time.Duration
	clock := func() time.Duration {
		shown := now
		if now%(10*time.Millisecond) == 6*time.Millisecond {
			now += 4 * time.Millisecond
		} else {
			now += 10 * time.Microsecond
		}
		return shown
	}
	if ran := spin(t.Context(), clock, 100*time.Millisecond); ran != 60*time.Millisecond {
		t.Errorf("ran for %v, want 60ms", ran)
	}
}

func TestCoresDoesNotBlameTheMachineForGOMAXPROCS(t *testing.T) {
	if limits.Threads() == 1 {
		t.Skip("needs two cores")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	_, err := Cores(t.Context(), 0)
	wantError(t, err, "GOMAXPROCS")
}

func TestCacheBytes(t *testing.T) {
	// Eight cores, in pairs that share 32 MiB.
	cpus := fstest.MapFS{}
	for core := range 8 {
		for name, content := range map[string]string{
			"index0/size": "48K", "index0/shared_cpu_list": fmt.Sprint(core),
			"index3/size": "32768K", "index3/shared_cpu_list": fmt.Sprintf("%d-%d", core&^1, core|1),
		} {
			cpus[fmt.Sprintf("cpu%d/cache/%s", core, name)] = &fstest.MapFile{Data: []byte(content + "\n")}
		}
	}
	all := []int{0, 1, 2, 3, 4, 5, 6, 7}
	for _, c := range []struct {
		name             string
		allowed          []int
		threads, wantMiB int
	}{
		{"the whole machine", all, 8, 128},
		{"one pair", []int{2, 3}, 2, 32},
		{"a quota of two cores", all, 2, 64},
		{"cores that are not described", []int{8, 9, 10}, 3, 12},
	} {
		if got := cacheBytes(cpus, c.allowed, c.threads); got != c.wantMiB<<20 {
			t.Errorf("%s: %d MiB, want %d", c.name, got>>20, c.wantMiB)
		}
	}
}

func TestArraysLieBetweenTheCacheAndTheMemory(t *testing.T) {
	const cache, threads = 32 << 20, 2
	for availableMiB, wantMiB := range map[int]int{10_000: 384, 300: 150} {
		chunks, err := chunksPerThread(cache, availableMiB<<20, threads)
		if got := chunks * chunkLen * triadBytes * threads >> 20; got != wantMiB || err != nil {
			t.Errorf("of %d MiB it takes %d, want %d: %v", availableMiB, got, wantMiB, err)
		}
	}
	_, err := chunksPerThread(cache, 200<<20, threads)
	wantError(t, err, "raise the memory limit")
}

func TestTriadIsCountedCheckedAndReleased(t *testing.T) {
	part, err := newTriad(t.Context(), 3)
	if err != nil {
		t.Fatal(err)
	}
	if done := part.sweep(t.Context(), time.Now()); done != 3*chunkLen {
		t.Errorf("one sweep counted %d elements, want %d", done, 3*chunkLen)
	}
	if err := part.verify(t.Context()); err != nil || part.a[10] != 11+3*10 {
		t.Error(part.a[10], err)
	}
	last := &part.a[len(part.a)-1]
	*last = math.Float64frombits(math.Float64bits(*last) ^ 1)
	if err := part.verify(t.Context()); !errors.Is(err, ErrWrongResult) {
		t.Errorf("a flipped bit gave %v", err)
	}
	part.release()
	if err := unix.Msync(part.memory, unix.MS_ASYNC); !errors.Is(err, unix.ENOMEM) {
		t.Errorf("the memory is still mapped: %v", err)
	}
}

func BenchmarkProbes(b *testing.B) {
	for name, prepare := range probes {
		b.Run(name, func(b *testing.B) {
			measure, sum := prepare(b), 0.0
			for b.Loop() {
				value, err := measure(b.Context(), time.Second)
				if err != nil {
					b.Fatal(err)
				}
				sum += value
			}
			b.ReportMetric(sum/float64(b.N), "result")
		})
	}
}
