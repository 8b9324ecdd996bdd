package verdict

import (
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
	return &result.Finding{
		Kind: kindNoCuDNN,
		Why: "cuDNN was not found, so the built-in fp32 kernels ran. It may speed up large convolutions, " +
			"most of all on Ampere and newer GPUs, where it uses tensor cores.",
		Next: "To measure the gain, " + nvlib.InstallCuDNN + ", and run with `--kernels builtin,auto`.",
	}
}
