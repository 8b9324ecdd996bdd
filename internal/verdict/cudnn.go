package verdict

import (
	"slices"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/nvlib"
	"gpubench-tui/internal/result"
)

const cuBLASLt = "cuBLASLt"

// libraryFor names the one that could speed a job up. A transformer has no convolutions.
func libraryFor(config engine.Config) string {
	if result.UnitOf(config) == result.Samples {
		return "cuDNN"
	}
	return cuBLASLt
}

// cuDNNFailed is a fact of set-up, and so needs no timing.
func cuDNNFailed(config engine.Config) *result.Finding {
	library := libraryFor(config)
	if config.CuDNNProblem == "" || library == cuBLASLt && !strings.Contains(config.CuDNNProblem, library) {
		return nil
	}
	cause, remedy, _ := strings.Cut(config.CuDNNProblem, "; ")
	return &result.Finding{
		Kind: kindCuDNNFailed,
		Why:  "The built-in kernels stood in for " + library + ": " + cause + ".",
		Next: "To use " + library + ", " + remedy + ".",
	}
}

// noLibrary names no gain, since only a run with the library can measure one.
func noLibrary(run result.Run) *result.Finding {
	library := libraryFor(run.Config)
	missing, kind, work, install := run.Config.CuDNNMissing, kindNoCuDNN, "convolutions", nvlib.InstallCuDNN
	if library == cuBLASLt {
		missing, kind, work, install = run.Config.CuBLASLtMissing, kindNoCuBLASLt, "matrix products", nvlib.InstallCuBLASLt
	}
	if !missing || run.Status == engine.Failed {
		return nil
	}
	gain := "It may speed up large ones."
	switch device := run.Device; {
	case lacksBuiltinTensorCores(device):
		gain = "They do not use this GPU's tensor cores, as " + library + " does in fp16."
	case run.Config.Precision == "fp32" && slices.Contains(device.Precisions, "tf32"):
		gain = "It may speed up large ones, and with it --precision auto allows tf32."
	case device.ComputeCapability == "9.0" || strings.HasPrefix(device.ComputeCapability, "10."):
		gain = "They cannot reach the full rate of this GPU's tensor cores, as " + library + " may."
	}
	return &result.Finding{
		Kind: kind,
		Why:  library + " was not found, so the " + work + " ran on the built-in kernels. " + gain,
		Next: "To measure " + library + "'s gain, " + install + ", and run with `--kernels builtin,auto`.",
	}
}
