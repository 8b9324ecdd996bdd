package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gpubench-tui/engine/internal/cuda"
	"gpubench-tui/engine/internal/cuda/probe"
	"gpubench-tui/engine/internal/dtype"
)

// ProbeKind names a micro-benchmark.
type ProbeKind string

// The kinds. Products count FLOPs, JPEG images, and the others bytes.
const (
	// MultiplyLoop multiplies in a GPU's registers.
	MultiplyLoop ProbeKind = "multiply-loop"
	// BuiltinProduct and LibraryProduct multiply square matrices, with the built-in kernels or with cuBLASLt.
	BuiltinProduct  ProbeKind = "builtin-product"
	LibraryProduct  ProbeKind = "library-product"
	MemoryBandwidth ProbeKind = "memory-bandwidth"
	MemoryIntegrity ProbeKind = "memory-integrity"
	Upload          ProbeKind = "upload"
	Download        ProbeKind = "download"
	// PeerCopy is from the first of two GPUs to the second, and AllReduce across two or more.
	PeerCopy  ProbeKind = "peer-copy"
	AllReduce ProbeKind = "all-reduce"
	// CPUProduct and JPEG use every usable core.
	CPUProduct ProbeKind = "cpu-product"
	JPEG       ProbeKind = "jpeg"
)

// Probe is a micro-benchmark to run.
type Probe struct {
	Kind ProbeKind
	// GPUs has names such as cuda:0.
	GPUs      []string
	Precision string
	// Budget is about how long it takes. With too little, it takes what a first figure needs.
	Budget time.Duration
	// Side, unless 0, fixes the size of a product's matrices, and has every product verified.
	Side int
	// MemoryShare is the part of the free memory that MemoryIntegrity tests.
	MemoryShare float64
}

// Measurement is what a probe found.
type Measurement struct {
	// PerSecond is the median rate, and the others are those of the first and the last fifth of the time.
	// CPUProduct and JPEG give only PerSecond, as a mean, and MemoryIntegrity gives no rate.
	PerSecond, FirstPerSecond, LastPerSecond float64
	// Size is the bytes of a copy, the side of a product's matrices, or the bytes that were tested of FreeBytes.
	Size, FreeBytes int
	// Direct says that a PeerCopy did not go through the host.
	Direct bool
}

// The errors of Measure may wrap these. Any other is the GPU's failure, or the context's.
var (
	// ErrUnavailable says that a probe cannot run here, through no fault of the GPU's.
	ErrUnavailable = probe.ErrUnavailable
	// ErrFirstResult says that a product was wrong from the start, for which its kernel may be to blame.
	ErrFirstResult = probe.ErrOff
)

// Measure runs a probe, which verifies its own results. One that is stopped returns what it had, with the context's
// error. Probes of different GPUs may run at once. A GPU that hangs keeps it from returning.
func Measure(ctx context.Context, p Probe) (m Measurement, err error) {
	switch p.Kind {
	case CPUProduct:
		m.PerSecond, err = measureCPUMatmul(ctx, p.Budget)
		return m, err
	case JPEG:
		m.PerSecond, err = measureJPEG(ctx, p.Budget)
		return m, err
	}
	precisions := dtype.Precisions()
	named := slices.IndexFunc(precisions, func(each dtype.Precision) bool { return each.String() == cmp.Or(p.Precision, "fp32") })
	if named < 0 {
		return m, fmt.Errorf("a probe cannot be in the precision %q; choose among %v", p.Precision, precisions)
	}
	precision := precisions[named]
	gpus, err := cuda.Named(p.GPUs)
	if err != nil {
		return m, err
	}
	var found probe.Result
	switch {
	case len(gpus) > 1 && p.Kind == AllReduce:
		found, err = probe.AllReduce(ctx, gpus, p.Budget)
	case len(gpus) == 2 && p.Kind == PeerCopy && gpus[0] != gpus[1]:
		found, m.Direct, err = probe.PeerCopy(ctx, gpus[0], gpus[1], p.Budget)
	case len(gpus) != 1:
		err = errors.New("a probe takes one GPU, a peer copy two, and an all-reduce two or more")
	case p.Kind == MultiplyLoop:
		found, err = probe.MultiplyLoop(ctx, gpus[0], precision, p.Budget)
	case p.Kind == BuiltinProduct || p.Kind == LibraryProduct:
		found, err = probe.Product{Precision: precision, Library: p.Kind == LibraryProduct, Side: p.Side}.Measure(ctx, gpus[0], p.Budget)
	case p.Kind == MemoryBandwidth:
		found, err = probe.MemoryBandwidth(ctx, gpus[0], p.Budget)
	case p.Kind == MemoryIntegrity:
		found, err = probe.MemoryIntegrity(ctx, gpus[0], p.MemoryShare, p.Budget)
	case p.Kind == Upload:
		found, err = probe.Upload(ctx, gpus[0], p.Budget)
	case p.Kind == Download:
		found, err = probe.Download(ctx, gpus[0], p.Budget)
	default:
		err = fmt.Errorf("there is no probe %q for one GPU", p.Kind)
	}
	m.PerSecond, m.FirstPerSecond, m.LastPerSecond, m.Size, m.FreeBytes = found.PerSecond, found.FirstPerSecond, found.LastPerSecond, found.Size, found.FreeBytes
	return m, err
}
