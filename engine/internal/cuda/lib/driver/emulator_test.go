package driver

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"
	"unsafe"

	"gpubench-tui/internal/test/emulator"
)

// These tests plant mistakes, to show that the emulated driver catches them.

// planted is the argument of the kernels in the emulator's planted.cu.
type planted struct {
	data           Pointer
	offset, faulty int32
}

const plantedLen = 130 // not a whole number of float4s

// rig is a bound GPU with a stream and one buffer on each side.
type rig struct {
	Driver
	stream Stream
	device Pointer
	host   []float32
	target int // of its PTX
}

func must[T any](value T, err error) T {
	succeed(err)
	return value
}

func succeed(err error) {
	if err != nil {
		panic(err)
	}
}

func newRig() *rig { return rigOn(0) }

func rigOn(ordinal int) *rig {
	runtime.LockOSThread()
	d := must(Open())
	succeed(d.Bind(ordinal))
	return &rig{d, must(d.NewStream()), must(d.Alloc(4 * plantedLen)), must(d.AllocPinned(plantedLen)), 50}
}

func (r *rig) ptx(kernel string, argumentBytes int) string {
	return fmt.Sprintf(".target sm_%[3]d\n.visible .entry %[1]s(\n.param .align 8 .b8 %[1]s_param_0[%d]\n)\n.maxntid 64, 1, 1\n{}",
		kernel, argumentBytes, r.target)
}

func (r *rig) prepare(kernel string, blocks int, args planted) *Launch {
	args.data = r.device
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&args)), unsafe.Sizeof(args))
	return &Launch{must(r.Function(must(r.Load(r.ptx(kernel, len(bytes)))), kernel)), [3]int{blocks, 1, 1}, 64, bytes}
}

// run launches a kernel on the numbers 0, 1, 2... and fetches the result.
func (r *rig) run(kernel string, blocks int, args planted) error {
	for i := range r.host {
		r.host[i] = float32(i)
	}
	succeed(r.Upload(r.stream, r.device, r.host))
	succeed(r.Launch(r.stream, r.prepare(kernel, blocks, args)))
	succeed(r.Download(r.stream, r.host, r.device))
	return r.Synchronize(r.stream)
}

func wantStatus(t *testing.T, what string, err error, status int) {
	t.Helper()
	if failure, ok := errors.AsType[*Error](err); !ok || failure.Status != status {
		t.Errorf("%s: got %v, want status %d", what, err, status)
	}
}

func TestEmulatorRunsKernels(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	r := newRig()
	for faulty := range int32(2) {
		succeed(r.run("planted_barrier", 2, planted{faulty: faulty}))
		reversed := true
		for i, value := range r.host[:128] {
			reversed = reversed && value == float32(i^63)
		}
		if reversed != (faulty == 0) {
			t.Errorf("with %d barriers missing, got %v", faulty, r.host)
		}
	}
	succeed(r.run("planted_shuffle", 3, planted{}))
	if want := float32(3 * 63 * 64 / 2); r.host[0] != want {
		t.Errorf("shuffles and atomics add up to %v, want %v", r.host[0], want)
	}
	succeed(r.run("planted_early_exit", 1, planted{}))
	succeed(r.run("planted_write", 1, planted{offset: plantedLen - 1}))
	succeed(r.run("planted_wide_write", 1, planted{offset: 4}))

	order := r.prepare("planted_order", 100, planted{})
	order.Threads = 1
	succeed(errors.Join(r.Zero(r.stream, r.device, 4), r.Launch(r.stream, order),
		r.Download(r.stream, r.host, r.device), r.Synchronize(r.stream)))
	if r.host[0] != 100 || slices.IsSorted(r.host[1:101]) {
		t.Errorf("blocks ran as %v, want 100 in shuffled order", r.host[:101])
	}
}

func TestEmulatorSynchronizesAWarp(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	r := newRig()
	for faulty := range int32(2) {
		succeed(r.run("planted_syncwarp", 1, planted{faulty: faulty}))
		if reversed := r.host[32] == 63 && r.host[63] == 32; reversed != (faulty == 0) {
			t.Errorf("with %d __syncwarp missing, got %v", faulty, r.host)
		}
	}
}

func TestEmulatorPoisonsEachBlocksSharedMemory(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	r := newRig()
	for range 2 {
		succeed(r.run("planted_stale_shared", 20, planted{}))
		if found := r.host[:20]; slices.ContainsFunc(found, func(value float32) bool { return !math.IsNaN(float64(value)) }) {
			t.Errorf("blocks found %v, want NaNs", found)
		}
	}
}

func TestEmulatorBreaksKernelsOnRequest(t *testing.T) {
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_BROKEN=planted_write,*_bar*", "GPUBENCH_EMULATED_UNLOADABLE=*_order") {
		return
	}
	launched, r := emulator.Launched(t), newRig()
	succeed(r.run("planted_barrier", 2, planted{}))
	if r.host[0] != 63 || r.host[64] != 64 {
		t.Errorf("got %v, want only the first block reversed", r.host)
	}
	for kernel, want := range map[string]float32{"planted_write": 0, "planted_wide_write": 1} {
		succeed(r.run(kernel, 1, planted{}))
		if r.host[0] != want {
			t.Errorf("%s left %v, want %v", kernel, r.host[0], want)
		}
	}
	_, err := r.Load(r.ptx("planted_shuffle", 16) + r.ptx("planted_order", 16))
	wantStatus(t, "a module with an unloadable kernel", err, 218)
	r.prepare("planted_shuffle", 1, planted{})
	if got, want := launched(), []string{"planted_barrier", "planted_wide_write", "planted_write"}; !slices.Equal(got, want) {
		t.Errorf("%v were launched, want %v", got, want)
	}
}

func TestEmulatorFaultsAreSticky(t *testing.T) {
	for name, c := range map[string]struct {
		kernel string
		args   planted
		status int
	}{
		"just past the end":   {"planted_write", planted{offset: plantedLen}, 700},
		"far past the end":    {"planted_write", planted{offset: 5000}, 700},
		"before the start":    {"planted_write", planted{offset: -1}, 700},
		"misaligned":          {"planted_wide_write", planted{offset: 2}, 716},
		"exit before barrier": {"planted_early_exit", planted{faulty: 1}, 719},
		"exit before shuffle": {"planted_shuffle", planted{faulty: 1}, 719},
	} {
		t.Run(name, func(t *testing.T) {
			if !emulator.Inside(t, 1) {
				return
			}
			r := newRig()
			wantStatus(t, "the kernel", r.run(c.kernel, 1, c.args), c.status)
			_, err := r.Alloc(4)
			wantStatus(t, "a later call", err, c.status)
			wantWords(t, err, "restart of the program")
		})
	}
}

func TestEmulatorKeepsTheErrorsThatAreSticky(t *testing.T) {
	for _, status := range []int{2, 226, 721, 810, 911} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			if !emulator.Inside(t, 1, fmt.Sprint("GPUBENCH_EMULATED_FAIL=cuMemGetInfo:1:", status)) {
				return
			}
			r := newRig()
			_, err := r.FreeBytes()
			wantStatus(t, "the call", err, status)
			if _, err = r.FreeBytes(); (err != nil) != (&Error{Status: status}).Sticky() {
				t.Errorf("the next call gave %v", err)
			}
		})
	}
}

func TestEmulatorRefusesBadCalls(t *testing.T) {
	if !emulator.Inside(t, 2, "GPUBENCH_EMULATED_MEMORY=4096") {
		return
	}
	r := newRig()
	for what, spoil := range map[string]func(*Launch){
		"short arguments":  func(l *Launch) { l.Args = l.Args[:12] },
		"no blocks":        func(l *Launch) { l.Grid[0] = 0 },
		"a tall grid":      func(l *Launch) { l.Grid[1] = 65536 },
		"too many threads": func(l *Launch) { l.Threads = 65 },
	} {
		launch := r.prepare("planted_write", 1, planted{})
		spoil(launch)
		wantStatus(t, what, r.Launch(r.stream, launch), 1)
	}
	_, err := r.Load(r.ptx("planted_write", 24))
	wantStatus(t, "PTX with other arguments than its source", err, 218)
	_, err = r.Function(must(r.Load(r.ptx("planted_write", 16))), "planted_order")
	wantStatus(t, "a kernel that is not in the PTX", err, 500)
	wantStatus(t, "pageable memory", r.Upload(r.stream, r.device, make([]float32, 4)), 1)
	wantStatus(t, "a copy past the end", r.Upload(r.stream, r.device+4, r.host), 1)
	wantStatus(t, "a copy onto its source", r.Copy(r.stream, r.device+4, r.device, 8), 1)
	wantStatus(t, "no kernel", r.Launch(r.stream, &Launch{Args: []byte{0}}), 400)
	_, err = r.Load(".version 8.1\n" + r.ptx("planted_write", 16))
	wantStatus(t, "PTX that is newer than the driver", err, 222)
	module := must(r.Load(".version 8.0\n" + r.ptx("planted_write", 16)))
	wantStatus(t, "freeing the middle", r.Free(r.device+16), 1)
	_, err = r.Alloc(4096)
	wantWords(t, err, "out of memory", "--batch")

	elsewhere := make(chan error)
	go func() { elsewhere <- r.Synchronize(r.stream) }()
	wantStatus(t, "a thread with no context", <-elsewhere, 201)

	succeed(r.Bind(1))
	wantStatus(t, "another GPU's stream", r.Synchronize(r.stream), 400)
	_, err = r.Function(module, "planted_write")
	wantStatus(t, "another GPU's module", err, 400)
	wantStatus(t, "another GPU's memory", r.Zero(must(r.NewStream()), r.device, 4), 1)

	debug.SetPanicOnFault(true)
	defer func() {
		if recover() == nil {
			t.Error("the host could read device memory")
		}
	}()
	t.Log(**(**float32)(unsafe.Pointer(&r.device)))
}

func TestEmulatorDefersWorkUntilPolled(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	r := newRig()
	other, zeroed, fetched := must(r.NewStream()), must(r.NewEvent(false)), must(r.NewEvent(true))
	fetch := func() float32 {
		r.host[0] = 1
		succeed(errors.Join(r.Download(r.stream, r.host, r.device), r.Record(r.stream, fetched)))
		time.Sleep(10 * time.Millisecond)
		if r.host[0] != 1 {
			t.Error("a copy ran before anything asked for it")
		}
		for !must(r.Reached(fetched)) {
			time.Sleep(time.Millisecond)
		}
		return r.host[0]
	}
	succeed(errors.Join(r.Zero(other, r.device, 4), r.Record(other, zeroed)))
	if got := fetch(); !math.IsNaN(float64(got)) {
		t.Errorf("without waiting for the other stream, got %v, want the NaN of new memory", got)
	}
	succeed(r.Await(r.stream, zeroed))
	if got := fetch(); got != 0 {
		t.Errorf("after waiting for the other stream, got %v, want 0", got)
	}
}
