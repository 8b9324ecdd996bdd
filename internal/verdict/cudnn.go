package verdict

import (
	"slices"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/nvlib"
	"gpubench-tui/internal/result"
)

// cuDNNFailed is a fact of set-up, and so needs no timing.
func cuDNNFailed(config engine.Config) *result.Finding {
	if config.CuDNNProblem == "" {
		return nil
	}
	cause, remedy, _ := strings.Cut(config.CuDNNProblem, "; ")
	return &result.Finding{
		Kind: kindCuDNNFailed,
		Why:  "The built-in kernels stood in for cuDNN: " + cause + ".",
		Next: "To use cuDNN, " + remedy + ".",
	}
}

// noCuDNN names no gain, since only a run with cuDNN can measure one.
func noCuDNN(run result.Run) *result.Finding {
	if !run.Config.CuDNNMissing || run.Status == engine.Failed {
		return nil
	}
	gain := "It may speed up large ones."
	switch device := run.Device; {
	case lacksBuiltinTensorCores(device):
		gain = "They do not use this GPU's tensor cores, as cuDNN does in fp16."
	case run.Config.Precision == "fp32" && slices.Contains(device.Precisions, "tf32"):
		gain = "It may speed up large ones, and with it `--precision auto` allows tf32."
	case device.ComputeCapability == "9.0" || strings.HasPrefix(device.ComputeCapability, "10."):
		gain = "They cannot reach the full rate of this GPU's tensor cores, as cuDNN and cuBLASLt may."
	}
	return &result.Finding{
		Kind: kindNoCuDNN,
		Why:  "cuDNN was not found, so the convolutions ran on the built-in kernels. " + gain,
		Next: "To measure cuDNN's gain, " + nvlib.InstallCuDNN + ", and run with `--kernels builtin,auto`.",
	}
}
