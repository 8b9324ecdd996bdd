package monitor

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>

// nvmlGpmSupport_t.
typedef struct { unsigned int version, supported; } gpm_support;

static int get_handle(void* function, unsigned int index, void** device) {
	return ((int (*)(unsigned int, void**))function)(index, device);
}

static int query_gpm_support(void* function, void* device, gpm_support* support) {
	return ((int (*)(void*, gpm_support*))function)(device, support);
}

static int list_processes(void* function, void* device, unsigned int* count, void* entries) {
	return ((int (*)(void*, unsigned int*, void*))function)(device, count, entries);
}
*/
import "C"

import (
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// A directDevice makes the two calls that go-nvml gets wrong. All others go through go-nvml.
type directDevice struct {
	libraryPath string
	handle      unsafe.Pointer
}

// openDirect asks NVML for the handle again, since go-nvml keeps its copy private.
func openDirect(libraryPath string, index int) (directDevice, nvml.Return) {
	handle := new(unsafe.Pointer)
	device := directDevice{libraryPath: libraryPath}
	status := device.call("nvmlDeviceGetHandleByIndex_v2", func(function unsafe.Pointer) C.int {
		return C.get_handle(function, C.uint(index), handle)
	})
	device.handle = *handle
	return device, status
}

// call finds a function in the library, which is already loaded, and passes it to invoke.
func (d directDevice) call(symbol string, invoke func(function unsafe.Pointer) C.int) nvml.Return {
	path, name := C.CString(d.libraryPath), C.CString(symbol)
	defer C.free(unsafe.Pointer(path))
	defer C.free(unsafe.Pointer(name))
	library := C.dlopen(path, C.RTLD_LAZY|C.RTLD_NOLOAD)
	if library == nil {
		return nvml.ERROR_LIBRARY_NOT_FOUND
	}
	defer C.dlclose(library)
	function := C.dlsym(library, name)
	if function == nil {
		return nvml.ERROR_FUNCTION_NOT_FOUND
	}
	return nvml.Return(invoke(function))
}

// hasActivityCounters says whether the GPU supports GPM. Drivers want the bare
// version number here; go-nvml v0.12.9 packs the struct's size into it, and is refused.
func (d directDevice) hasActivityCounters() bool {
	support := C.gpm_support{version: nvml.GPM_SUPPORT_VERSION}
	status := d.call("nvmlGpmQueryDeviceSupport", func(function unsafe.Pointer) C.int {
		return C.query_gpm_support(function, d.handle, &support)
	})
	return status == nvml.SUCCESS && support.supported != 0
}

// listProcesses lets NVML write up to capacity entries into a buffer, and returns how many processes
// there are. go-nvml leaves 24 bytes for each, which some drivers overrun.
func (d directDevice) listProcesses(symbol string, buffer []byte, capacity int) (int, nvml.Return) {
	count := C.uint(capacity)
	status := d.call(symbol, func(function unsafe.Pointer) C.int {
		return C.list_processes(function, d.handle, &count, unsafe.Pointer(&buffer[0]))
	})
	return int(count), status
}
