package nvlib

import (
	"errors"
	"strings"
)

// ownFolder, below the home folder, is where the remedies install. In a Python environment, the wheels for CUDA 12
// and 13 overwrite each other's files, and PyTorch pins their versions, so installing there could break it.
// Each library has a folder of its own, because pip's --upgrade empties the target's nvidia folder.
const ownFolder = ".local/share/gpubench-tui"

// The builds for CUDA 12 run on every driver that this program does.
const (
	pip         = "`pip install --upgrade --target ~/" + ownFolder + "/"
	pipCuDNN    = pip + "cudnn nvidia-cudnn-cu12`"
	pipCuBLASLt = pip + "cublas nvidia-cublas-cu12`"
	pipNCCL     = pip + "nccl nvidia-nccl-cu12`"

	install, orAddToPath   = "install it with ", ", or put its folder in LD_LIBRARY_PATH"
	repair, andTakeOffPath = "reinstall it in a separate folder with ", ", and keep any other out of LD_LIBRARY_PATH"
)

// The remedies for a library that is absent, and for one that is broken or unfit.
const (
	InstallCuDNN    = install + pipCuDNN + orAddToPath
	InstallCuBLASLt = install + pipCuBLASLt + orAddToPath
	InstallNCCL     = install + pipNCCL + orAddToPath

	RepairCuDNN    = repair + pipCuDNN + andTakeOffPath
	RepairCuBLASLt = repair + pipCuBLASLt + andTakeOffPath
	RepairNCCL     = repair + pipNCCL + andTakeOffPath
)

// Remedy says what to do about an error of Find, on a GPU of this compute capability.
func (l *Library) Remedy(err error, compute int) string {
	remedy := l.repair
	if errors.Is(err, ErrNotFound) {
		remedy = l.install
	}
	if beforeTuring(compute) {
		remedy = strings.Replace(remedy, "nvidia-cudnn-cu12", "'nvidia-cudnn-cu12<9.11'", 1)
	}
	return remedy
}
