//nolint:gocritic // dupSubExpr takes the pointer checks that cgo generates for mistakes
package driver

/*
#cgo LDFLAGS: -ldl
#cgo noescape call_cuEventElapsedTime
#cgo nocallback call_cuEventElapsedTime
#include <stdlib.h>
#include "library.h"
*/
import "C"

import (
	"cmp"
	"fmt"
	"sync"
	"unsafe"

	"gpubench-tui/internal/nvlib"
	"gpubench-tui/internal/text"
)

// library is the Driver that calls libcuda.so.1.
type library struct{}

// Open loads and initialises the driver, once. Its error says why no GPU can be used, and the remedy.
func Open() (Driver, error) { return open() }

var open = sync.OnceValues(func() (Driver, error) {
	var why [512]C.char
	handle := C.open_library(&why[0], C.size_t(len(why)))
	if handle == nil {
		return nil, noDriver(safe(&why[0]))
	}
	missing := C.find_functions(handle)
	if version := int(C.library_version()); version > 0 && version/1000 < nvlib.LeastCUDAMajor {
		return nil, oldDriver(version)
	}
	if missing != nil {
		return nil, noDriver("libcuda.so.1 lacks " + safe(missing))
	}
	status := C.call_cuInit(0)
	if status == C.API_CUDA_ERROR_NO_DEVICE {
		return nil, noDevice()
	}
	if err := check("cuInit", status); err != nil {
		return nil, err
	}
	return library{}, nil
})

// check turns a status into an error.
func check(call string, status C.uint) error {
	if status == C.API_CUDA_SUCCESS {
		return nil
	}
	var words *C.char
	C.call_cuGetErrorString(status, &words)
	return &Error{Call: call, Status: int(status), Text: cmp.Or(safe(words), "unknown to this driver")}
}

func safe(s *C.char) string { return text.Safe(C.GoString(s)) }

func (library) Describe() ([]Properties, error) {
	var count C.int
	if err := check("cuDeviceGetCount", C.call_cuDeviceGetCount(&count)); err != nil {
		return nil, err
	}
	if count == 0 {
		return nil, noDevice()
	}
	gpus := make([]Properties, count)
	for ordinal := range gpus {
		var err error
		if gpus[ordinal], err = describe(ordinal); err != nil {
			return nil, err
		}
	}
	return gpus, nil
}

func deviceAt(ordinal int) (device C.CUdevice, err error) {
	err = check("cuDeviceGet", C.call_cuDeviceGet(&device, C.int(ordinal)))
	return device, err
}

func describe(ordinal int) (Properties, error) {
	device, err := deviceAt(ordinal)
	if err != nil {
		return Properties{}, err
	}
	var (
		name                                                 [256]C.char
		id                                                   [C.UUID_BYTES]byte
		bytes                                                C.size_t
		major, minor, multiprocessors, kilohertz, integrated C.int
	)
	var memoryKilohertz, busBits C.int
	attribute := func(value *C.int, which C.uint) error {
		return check("cuDeviceGetAttribute", C.call_cuDeviceGetAttribute(value, which, device))
	}
	err = cmp.Or(
		check("cuDeviceGetName", C.call_cuDeviceGetName(&name[0], C.int(len(name)-1), device)),
		check("cuDeviceGetUuid", C.call_cuDeviceGetUuid((*C.struct_CUuuid_st)(unsafe.Pointer(&id)), device)),
		check("cuDeviceTotalMem", C.call_cuDeviceTotalMem_v2(&bytes, device)),
		attribute(&major, C.API_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
		attribute(&minor, C.API_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
		attribute(&multiprocessors, C.API_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
		attribute(&memoryKilohertz, C.API_CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE),
		attribute(&busBits, C.API_CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
		attribute(&kilohertz, C.API_CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
		attribute(&integrated, C.API_CU_DEVICE_ATTRIBUTE_INTEGRATED),
	)
	return Properties{
		Name:  safe(&name[0]),
		UUID:  fmt.Sprintf("GPU-%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]),
		Major: int(major), Minor: int(minor), Multiprocessors: int(multiprocessors),
		ClockMHz: int(kilohertz / 1000), MemoryBytes: int64(bytes), Integrated: integrated != 0,
		MemoryBytesPerSecond: memoryRate(int(memoryKilohertz), int(busBits)),
	}, err
}

func primaryContext(ordinal int) (context C.CUcontext, err error) {
	device, err := deviceAt(ordinal)
	if err != nil {
		return nil, err
	}
	err = check("cuDevicePrimaryCtxRetain", C.call_cuDevicePrimaryCtxRetain(&context, device))
	return context, err
}

func (library) Bind(ordinal int) error {
	context, err := primaryContext(ordinal)
	if err != nil {
		return err
	}
	return check("cuCtxSetCurrent", C.call_cuCtxSetCurrent(context))
}

func (library) SetPeerAccess(ordinal, peer int, enabled bool) (possible bool, err error) {
	device, deviceErr := deviceAt(ordinal)
	other, otherErr := deviceAt(peer)
	context, contextErr := primaryContext(peer)
	var can C.int
	err = cmp.Or(deviceErr, otherErr, contextErr, check("cuDeviceCanAccessPeer", C.call_cuDeviceCanAccessPeer(&can, device, other)))
	if err != nil || can == 0 {
		return false, err
	}
	if !enabled {
		return true, check("cuCtxDisablePeerAccess", C.call_cuCtxDisablePeerAccess(context))
	}
	if status := C.call_cuCtxEnablePeerAccess(context, 0); status != C.API_CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED { // as by NCCL
		err = check("cuCtxEnablePeerAccess", status)
	}
	return true, err
}

func (library) CopyPeer(s Stream, to Pointer, toOrdinal int, from Pointer, fromOrdinal, bytes int) error {
	toContext, toErr := primaryContext(toOrdinal)
	fromContext, fromErr := primaryContext(fromOrdinal)
	if err := cmp.Or(toErr, fromErr); err != nil {
		return err
	}
	return check("cuMemcpyPeerAsync",
		C.call_cuMemcpyPeerAsync(C.CUdeviceptr(to), toContext, C.CUdeviceptr(from), fromContext, C.size_t(bytes), C.CUstream(s)))
}

func (library) FreeBytes() (int64, error) {
	var free, total C.size_t
	err := check("cuMemGetInfo", C.call_cuMemGetInfo_v2(&free, &total))
	return int64(free), err
}

func (library) Alloc(bytes int) (Pointer, error) {
	var memory C.CUdeviceptr
	err := check("cuMemAlloc", C.call_cuMemAlloc_v2(&memory, C.size_t(bytes)))
	return Pointer(memory), err
}

func (library) Free(memory Pointer) error {
	return check("cuMemFree", C.call_cuMemFree_v2(C.CUdeviceptr(memory)))
}

func (library) AllocPinned(elements int) ([]float32, error) {
	var memory unsafe.Pointer
	if err := check("cuMemAllocHost", C.call_cuMemAllocHost_v2(&memory, C.size_t(4*elements))); err != nil {
		return nil, err
	}
	return unsafe.Slice((*float32)(memory), elements), nil
}

func (library) FreePinned(memory []float32) error {
	return check("cuMemFreeHost", C.call_cuMemFreeHost(unsafe.Pointer(&memory[0])))
}

func (library) Zero(s Stream, to Pointer, bytes int) error {
	return check("cuMemsetD8Async", C.call_cuMemsetD8Async(C.CUdeviceptr(to), 0, C.size_t(bytes), C.CUstream(s)))
}

func (library) Upload(s Stream, to Pointer, from []float32) error {
	return check("cuMemcpyHtoDAsync",
		C.call_cuMemcpyHtoDAsync_v2(C.CUdeviceptr(to), unsafe.Pointer(&from[0]), C.size_t(4*len(from)), C.CUstream(s)))
}

func (library) Download(s Stream, to []float32, from Pointer) error {
	return check("cuMemcpyDtoHAsync",
		C.call_cuMemcpyDtoHAsync_v2(unsafe.Pointer(&to[0]), C.CUdeviceptr(from), C.size_t(4*len(to)), C.CUstream(s)))
}

func (library) Copy(s Stream, to, from Pointer, bytes int) error {
	return check("cuMemcpyDtoDAsync",
		C.call_cuMemcpyDtoDAsync_v2(C.CUdeviceptr(to), C.CUdeviceptr(from), C.size_t(bytes), C.CUstream(s)))
}

func (library) Load(ptx string) (Module, error) {
	image := unsafe.Pointer(C.CString(ptx))
	defer C.free(image)
	var module C.CUmodule
	err := check("cuModuleLoadData", C.call_cuModuleLoadData(&module, image))
	return Module(module), err
}

func (library) Function(m Module, name string) (Function, error) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	var function C.CUfunction
	err := check("cuModuleGetFunction of "+name, C.call_cuModuleGetFunction(&function, C.CUmodule(m), cName))
	return Function(function), err
}

func (library) Launch(s Stream, l *Launch) error {
	args := unsafe.Pointer(&l.Args[0])
	return check("cuLaunchKernel", C.launch(C.CUfunction(l.Function),
		C.uint(l.Grid[0]), C.uint(l.Grid[1]), C.uint(l.Grid[2]), C.uint(l.Threads),
		C.CUstream(s), args, C.size_t(len(l.Args))))
}

func (library) NewStream() (Stream, error) {
	var stream C.CUstream
	err := check("cuStreamCreate", C.call_cuStreamCreate(&stream, C.API_CU_STREAM_NON_BLOCKING))
	return Stream(stream), err
}

func (library) FreeStream(s Stream) error {
	return check("cuStreamDestroy", C.call_cuStreamDestroy_v2(C.CUstream(s)))
}

func (library) Synchronize(s Stream) error {
	return check("cuStreamSynchronize", C.call_cuStreamSynchronize(C.CUstream(s)))
}

func (library) Await(s Stream, e Event) error {
	return check("cuStreamWaitEvent", C.call_cuStreamWaitEvent(C.CUstream(s), C.CUevent(e), 0))
}

func (library) NewEvent(timed bool) (Event, error) {
	flags := C.uint(C.API_CU_EVENT_DISABLE_TIMING)
	if timed {
		flags = C.API_CU_EVENT_DEFAULT
	}
	var event C.CUevent
	err := check("cuEventCreate", C.call_cuEventCreate(&event, flags))
	return Event(event), err
}

func (library) FreeEvent(e Event) error {
	return check("cuEventDestroy", C.call_cuEventDestroy_v2(C.CUevent(e)))
}

func (library) Record(s Stream, e Event) error {
	return check("cuEventRecord", C.call_cuEventRecord(C.CUevent(e), C.CUstream(s)))
}

func (library) Reached(e Event) (bool, error) {
	status := C.call_cuEventQuery(C.CUevent(e))
	if status == C.API_CUDA_ERROR_NOT_READY {
		return false, nil
	}
	return status == C.API_CUDA_SUCCESS, check("cuEventQuery", status)
}

func (library) Elapsed(start, end Event) (Milliseconds, error) {
	var milliseconds C.float
	err := check("cuEventElapsedTime", C.call_cuEventElapsedTime(&milliseconds, C.CUevent(start), C.CUevent(end)))
	return Milliseconds(milliseconds), err
}

// Capture is local to its thread, so that the other GPUs' threads may go on with what it forbids.
func (library) Capture(s Stream, queue func() error) (Graph, error) {
	err := check("cuStreamBeginCapture", C.call_cuStreamBeginCapture_v2(C.CUstream(s), C.API_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL))
	if err != nil {
		return nil, err
	}
	var captured C.CUgraph
	err = cmp.Or(queue(), check("cuStreamEndCapture", C.call_cuStreamEndCapture(C.CUstream(s), &captured)))
	if captured != nil {
		defer C.call_cuGraphDestroy(captured) // the ready graph is a copy
	}
	if err != nil {
		return nil, err
	}
	var ready C.CUgraphExec
	if err := check("cuGraphInstantiate", C.call_cuGraphInstantiateWithFlags(&ready, captured, 0)); err != nil {
		return nil, err
	}
	return Graph(ready), nil
}

func (library) Replay(s Stream, g Graph) error {
	return check("cuGraphLaunch", C.call_cuGraphLaunch(C.CUgraphExec(g), C.CUstream(s)))
}

func (library) FreeGraph(g Graph) error {
	return check("cuGraphExecDestroy", C.call_cuGraphExecDestroy(C.CUgraphExec(g)))
}
