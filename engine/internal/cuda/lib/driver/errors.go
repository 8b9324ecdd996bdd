package driver

// #include "api.h"
import "C"

import (
	"errors"
	"fmt"
	"os"

	"gpubench-tui/internal/nvlib"
)

// Error is a failed call to the driver.
type Error struct {
	Call   string
	Status int    // a CUresult
	Text   string // the driver's words for it
}

func (e *Error) Error() string {
	cause := fmt.Sprintf("CUDA error %d in %s: %s", e.Status, e.Call, e.Text)
	if remedy := e.remedy(); remedy != "" {
		return cause + "; " + remedy
	}
	return cause
}

// Sticky says whether the error has spoilt CUDA for the rest of the process.
func (e *Error) Sticky() bool {
	switch e.Status {
	case C.API_CUDA_ERROR_ECC_UNCORRECTABLE, C.API_CUDA_ERROR_ILLEGAL_ADDRESS, C.API_CUDA_ERROR_LAUNCH_TIMEOUT,
		C.API_CUDA_ERROR_ASSERT, C.API_CUDA_ERROR_HARDWARE_STACK_ERROR, C.API_CUDA_ERROR_ILLEGAL_INSTRUCTION,
		C.API_CUDA_ERROR_MISALIGNED_ADDRESS, C.API_CUDA_ERROR_INVALID_ADDRESS_SPACE, C.API_CUDA_ERROR_INVALID_PC,
		C.API_CUDA_ERROR_LAUNCH_FAILED, C.API_CUDA_ERROR_CONTAINED, C.API_CUDA_ERROR_TENSOR_MEMORY_LEAK,
		C.API_CUDA_ERROR_MPS_CLIENT_TERMINATED, C.API_CUDA_ERROR_EXTERNAL_DEVICE:
		return true
	}
	return false
}

// OutOfMemory says whether the call failed for want of memory.
func (e *Error) OutOfMemory() bool { return e.Status == C.API_CUDA_ERROR_OUT_OF_MEMORY }

// Taken says whether the GPU gives no context, as when another process holds it in exclusive mode.
func (e *Error) Taken() bool { return e.Status == C.API_CUDA_ERROR_DEVICE_UNAVAILABLE }

func (e *Error) remedy() string {
	if e.Sticky() {
		return "the GPU needs a restart of the program before it can be used again"
	}
	switch e.Status {
	case C.API_CUDA_ERROR_OUT_OF_MEMORY:
		return "use a smaller --batch, or stop other programs that hold the GPU's memory"
	case C.API_CUDA_ERROR_STUB_LIBRARY:
		return "take the CUDA toolkit's stubs folder out of LD_LIBRARY_PATH"
	case C.API_CUDA_ERROR_DEVICE_UNAVAILABLE:
		return "stop the program that holds the GPU, or check its compute mode with nvidia-smi"
	case C.API_CUDA_ERROR_INVALID_DEVICE:
		return "if CUDA_VISIBLE_DEVICES is set, have it name each GPU once"
	case C.API_CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
		return "install the driver's libnvidia-ptxjitcompiler.so.1, or mount it in this container"
	case C.API_CUDA_ERROR_JIT_COMPILATION_DISABLED:
		return "unset CUDA_DISABLE_PTX_JIT"
	case C.API_CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
		return fmt.Sprintf("install NVIDIA driver %d or newer", nvlib.LeastDriverRelease)
	case C.API_CUDA_ERROR_SYSTEM_NOT_READY:
		return "start the nvidia-fabricmanager service"
	case C.API_CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, C.API_CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
		return "libcuda.so.1 does not match the kernel's NVIDIA module: reboot after a driver update, " +
			"or take a cuda-compat folder out of LD_LIBRARY_PATH"
	case C.API_CUDA_ERROR_UNKNOWN:
		return "check the GPU with nvidia-smi, and reload the nvidia_uvm module or reboot"
	}
	return ""
}

func noDriver(cause string) error {
	return fmt.Errorf("no NVIDIA driver (%s); install NVIDIA driver %d or newer, "+
		"or start this container with --gpus all", cause, nvlib.LeastDriverRelease)
}

func oldDriver(version int) error {
	return fmt.Errorf("the NVIDIA driver is too old: it supports CUDA %d.%d, and %d.0 is needed; "+
		"install NVIDIA driver %d or newer", version/1000, version%1000/10, nvlib.LeastCUDAMajor, nvlib.LeastDriverRelease)
}

func noDevice() error {
	if visible, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
		return fmt.Errorf("the NVIDIA driver finds no GPU with CUDA_VISIBLE_DEVICES=%q; "+
			"unset it, or set it to an index that nvidia-smi lists", visible)
	}
	return errors.New("the NVIDIA driver finds no GPU; check that nvidia-smi lists one, " +
		"and that a container is started with --gpus all")
}
