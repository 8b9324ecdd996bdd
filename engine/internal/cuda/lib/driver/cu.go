//go:build cu

package driver

import (
	"cmp"
	"errors"
	"reflect"
	"sync"
	"unsafe"

	"gorgonia.org/cu"

	"gpubench-tui/internal/text"
)

// gorgonia is the Driver that calls gorgonia.org/cu. That has no pinned memory and
// no texts for errors, which stay with the default binding, and no graphs.
type gorgonia struct{ Driver }

func init() {
	openDefault := open
	open = sync.OnceValues(func() (Driver, error) {
		fallback, err := openDefault()
		if err != nil {
			return nil, err
		}
		return gorgonia{fallback}, nil
	})
}

// fromCu turns one of cu's statuses, whose type it does not export, into an Error.
func fromCu(call string, err error) error {
	if status := reflect.ValueOf(err); status.CanInt() {
		return &Error{Call: call, Status: int(status.Int()), Text: err.Error()}
	}
	return err
}

// recast converts between a handle and the struct that cu keeps it in, as its only field.
func recast[To, From any](handle From) To { return *(*To)(unsafe.Pointer(&handle)) }

func (gorgonia) Describe() ([]Properties, error) {
	count, err := cu.NumDevices()
	if err != nil {
		return nil, fromCu("cuDeviceGetCount", err)
	}
	gpus := make([]Properties, count)
	for ordinal := range gpus {
		device, err := cu.GetDevice(ordinal)
		name, nameErr := device.Name()
		id, idErr := device.UUID()
		bytes, bytesErr := device.TotalMem()
		major, majorErr := device.Attribute(cu.ComputeCapabilityMajor)
		minor, minorErr := device.Attribute(cu.ComputeCapabilityMinor)
		multiprocessors, countErr := device.Attribute(cu.MultiprocessorCount)
		memoryKilohertz, memoryClockErr := device.Attribute(cu.MemoryClockRate)
		busBits, busErr := device.Attribute(cu.GlobalMemoryBusWidth)
		kilohertz, clockErr := device.Attribute(cu.ClockRate)
		integrated, integratedErr := device.Attribute(cu.Integrated)
		if err := cmp.Or(err, nameErr, idErr, bytesErr, majorErr, minorErr, countErr, memoryClockErr, busErr, clockErr, integratedErr); err != nil {
			return nil, fromCu("describing a GPU", err)
		}
		gpus[ordinal] = Properties{
			Name: text.Safe(name), UUID: "GPU-" + id.String(), Major: major, Minor: minor,
			Multiprocessors: multiprocessors, ClockMHz: kilohertz / 1000, MemoryBytes: bytes, Integrated: integrated != 0,
			MemoryBytesPerSecond: memoryRate(memoryKilohertz, busBits),
		}
	}
	return gpus, nil
}

func (gorgonia) Bind(ordinal int) error {
	device, err := cu.GetDevice(ordinal)
	if err != nil {
		return fromCu("cuDeviceGet", err)
	}
	context, err := device.RetainPrimaryCtx()
	if err != nil {
		return fromCu("cuDevicePrimaryCtxRetain", err)
	}
	return fromCu("cuCtxSetCurrent", cu.SetCurrentContext(context))
}

func (gorgonia) FreeBytes() (int64, error) {
	free, _, err := cu.MemInfo()
	return free, fromCu("cuMemGetInfo", err)
}

func (gorgonia) Alloc(bytes int) (Pointer, error) {
	memory, err := cu.MemAlloc(int64(bytes))
	return Pointer(memory), fromCu("cuMemAlloc", err)
}

func (gorgonia) Free(memory Pointer) error {
	return fromCu("cuMemFree", cu.MemFree(cu.DevicePtr(memory)))
}

func (gorgonia) Zero(s Stream, to Pointer, bytes int) error {
	return fromCu("cuMemsetD8Async", cu.MemsetD8Async(cu.DevicePtr(to), 0, int64(bytes), recast[cu.Stream](s)))
}

func (gorgonia) Upload(s Stream, to Pointer, from []float32) error {
	return fromCu("cuMemcpyHtoDAsync",
		cu.MemcpyHtoDAsync(cu.DevicePtr(to), unsafe.Pointer(&from[0]), int64(4*len(from)), recast[cu.Stream](s)))
}

func (gorgonia) Download(s Stream, to []float32, from Pointer) error {
	return fromCu("cuMemcpyDtoHAsync",
		cu.MemcpyDtoHAsync(unsafe.Pointer(&to[0]), cu.DevicePtr(from), int64(4*len(to)), recast[cu.Stream](s)))
}

func (gorgonia) Copy(s Stream, to, from Pointer, bytes int) error {
	return fromCu("cuMemcpyDtoDAsync", cu.MemcpyDtoDAsync(cu.DevicePtr(to), cu.DevicePtr(from), int64(bytes), recast[cu.Stream](s)))
}

func (gorgonia) Load(ptx string) (Module, error) {
	module, err := cu.LoadData(ptx)
	return recast[Module](module), fromCu("cuModuleLoadData", err)
}

func (gorgonia) Function(m Module, name string) (Function, error) {
	function, err := recast[cu.Module](m).Function(name)
	return recast[Function](function), fromCu("cuModuleGetFunction of "+name, err)
}

// Launch passes the struct as words. cu takes only parameters of 8 bytes, but it lays
// them end to end, and the driver reads the kernel's one parameter from the first on.
func (gorgonia) Launch(s Stream, l *Launch) error {
	words := make([]unsafe.Pointer, 0, 64)
	for at := 0; at < len(l.Args); at += 8 {
		words = append(words, unsafe.Pointer(&l.Args[at]))
	}
	return fromCu("cuLaunchKernel",
		recast[cu.Function](l.Function).Launch(l.Grid[0], l.Grid[1], l.Grid[2], l.Threads, 1, 1, 0, recast[cu.Stream](s), words))
}

func (gorgonia) NewStream() (Stream, error) {
	stream, err := cu.MakeStream(cu.NonBlocking)
	return recast[Stream](stream), fromCu("cuStreamCreate", err)
}

func (gorgonia) FreeStream(s Stream) error {
	return fromCu("cuStreamDestroy", new(recast[cu.Stream](s)).Destroy())
}

func (gorgonia) Synchronize(s Stream) error {
	return fromCu("cuStreamSynchronize", recast[cu.Stream](s).Synchronize())
}

func (gorgonia) Await(s Stream, e Event) error {
	return fromCu("cuStreamWaitEvent", recast[cu.Stream](s).Wait(recast[cu.Event](e), 0))
}

func (gorgonia) NewEvent(timed bool) (Event, error) {
	flags := cu.DisableTiming
	if timed {
		flags = cu.DefaultEvent
	}
	event, err := cu.MakeEvent(flags)
	return recast[Event](event), fromCu("cuEventCreate", err)
}

func (gorgonia) FreeEvent(e Event) error {
	return fromCu("cuEventDestroy", cu.DestroyEvent(new(recast[cu.Event](e))))
}

func (gorgonia) Record(s Stream, e Event) error {
	return fromCu("cuEventRecord", recast[cu.Event](e).Record(recast[cu.Stream](s)))
}

func (gorgonia) Reached(e Event) (bool, error) {
	err := recast[cu.Event](e).Query()
	if errors.Is(err, cu.NotReady) {
		return false, nil
	}
	return err == nil, fromCu("cuEventQuery", err)
}

func (gorgonia) Elapsed(start, end Event) (Milliseconds, error) {
	milliseconds, err := recast[cu.Event](start).Elapsed(recast[cu.Event](end))
	return Milliseconds(milliseconds), fromCu("cuEventElapsedTime", err)
}
