//go:build cgo

package monitor

import (
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

var remedies = map[nvml.Return]string{
	nvml.ERROR_DRIVER_NOT_LOADED:       "the NVIDIA kernel module is not loaded; run sudo modprobe nvidia, or reboot",
	nvml.ERROR_LIB_RM_VERSION_MISMATCH: "driver and library versions differ, as after an upgrade; reboot",
	nvml.ERROR_NO_PERMISSION:           "permission denied; check this user's access to /dev/nvidia*",
	nvml.ERROR_OPERATING_SYSTEM:        "the system blocks access to the GPU; start the container with --gpus all",
	nvml.ERROR_GPU_IS_LOST:             "the GPU has fallen off the bus; reboot",
	nvml.ERROR_RESET_REQUIRED:          "the GPU needs a reset; reboot",
	nvml.ERROR_INSUFFICIENT_POWER:      "the GPU lacks power; check its cables",
}

// statusError explains a failure. It never formats an nvml.Return as text, for
// that calls nvmlErrorString in the library, unchecked and even after a failed Init.
func statusError(action string, status nvml.Return) error {
	remedy, known := remedies[status]
	if !known {
		remedy = "see what nvidia-smi and dmesg say"
	}
	return fmt.Errorf("cannot %s (NVML error %d): %s", action, int32(status), remedy)
}

// isLoss says whether a status means that the GPU can do no more work.
func isLoss(status nvml.Return) bool {
	return status == nvml.ERROR_GPU_IS_LOST || status == nvml.ERROR_RESET_REQUIRED
}

// isFault tells a failure from a reading that this GPU or user simply lacks.
func isFault(status nvml.Return) bool {
	switch status {
	case nvml.SUCCESS, nvml.ERROR_NOT_SUPPORTED, nvml.ERROR_NO_PERMISSION, nvml.ERROR_FUNCTION_NOT_FOUND, nvml.ERROR_NO_DATA:
		return false
	default:
		return true
	}
}
