package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/hostprobe"
	"gpubench-tui/internal/limits"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

const leastCoresShare = 0.8

func (c *checker) hostStages() []stage {
	// host makes the stage of one item, which judge returns for the figure.
	host := func(title, name string, seconds float64, probe func(context.Context, time.Duration) (float64, error), judge func(float64) result.Check) stage {
		return stage{title, seconds, func(ctx context.Context, budget time.Duration) {
			const leastBudget = 100 * time.Millisecond
			hostPatience := max(10*time.Second, c.Duration/4)
			figure, err := awakeThroughout(func() (float64, error) {
				return abandoning(ctx, budget+hostPatience, func(ctx context.Context) (float64, error) { return probe(ctx, max(budget, leastBudget)) })
			})
			switch {
			case err == nil:
				c.set(nil, name, judge(figure))
			case errors.Is(err, hostprobe.ErrWrongResult):
				c.set(nil, name, ofError(err))
			case ctx.Err() != nil:
			case errors.Is(err, errHung), errors.Is(err, context.DeadlineExceeded):
				c.set(nil, name, unfinished)
			default:
				c.set(nil, name, ofError(unavailable(err.Error())))
			}
		}}
	}
	viaEngine := func(kind engine.ProbeKind) func(context.Context, time.Duration) (float64, error) {
		return func(ctx context.Context, budget time.Duration) (float64, error) {
			m, err := engine.Measure(ctx, engine.Probe{Kind: kind, Budget: budget})
			return m.PerSecond, err
		}
	}
	plain := func(why string, unit float64) func(float64) result.Check {
		return func(figure float64) result.Check {
			return result.Check{Value: number.Of(figure / unit), Status: result.Measured, Why: why}
		}
	}
	folder, _ := filepath.Abs(c.Path) // checkFolder has found it
	freeBytes := func(context.Context, time.Duration) (float64, error) {
		free, err := hostprobe.FreeBytes(folder)
		return float64(free), err
	}
	diskRead := func(ctx context.Context, budget time.Duration) (float64, error) {
		return hostprobe.DiskRead(ctx, budget, folder)
	}
	return []stage{
		host("the disk's free space", "disk-space", 0.01, freeBytes, plain("Free under "+folder+".", 1)),
		host("the CPU's cores", "cpu-cores", 2, hostprobe.Cores, func(got float64) result.Check { return cores(got, limits.Cores()) }),
		host("the CPU's products", "cpu-matmul", 2, viaEngine(engine.CPUProduct), plain("A large fp32 product on every core.", giga)),
		host("RAM", "ram-bandwidth", 1.5, hostprobe.RAMBandwidth, plain("STREAM's triad on every core.", giga)),
		host("the disk", "disk-read", 5, diskRead, plain("Sequential reads past the page cache, under "+folder+".", mega)),
		host("JPEG decoding", "jpeg", 1.5, viaEngine(engine.JPEG), func(rate float64) result.Check { return jpeg(rate, c.gpus) }),
	}
}

func checkFolder(path string) error {
	info, err := os.Stat(cmp.Or(path, "."))
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is not a folder", path)
	}
	if err != nil {
		return fmt.Errorf("--path: %w; name the folder that your data will be in", err)
	}
	return nil
}

func cores(got, allowed float64) result.Check {
	item := result.Check{Value: &got, Expected: &allowed, Basis: "what it is allowed", Status: result.OK, Why: "The CPU time that it got with every core asked for."}
	if got < leastCoresShare*allowed {
		item.Status, item.Why = result.Warn, fmt.Sprintf("It is allowed %.3g cores, and got %.3g: others take the rest.", allowed, got)
		item.Next = "See with `top` whether that is a program of yours. If not, the host is oversold."
	}
	return item
}

// sharedMemory holds /dev/shm against the batches that PyTorch's loader keeps there: two for each worker.
func sharedMemory(cores float64, gpus int) result.Check {
	const batchBytes, workersPerGPU = 64 * 3 * 224 * 224 * 4, 4
	free, err := hostprobe.FreeBytes("/dev/shm")
	if err != nil {
		return ofError(unavailable(err.Error()))
	}
	workers := min(max(int(cores), 1), workersPerGPU*max(gpus, 1))
	item := result.Check{
		Value: new(float64(free)), Expected: new(float64(2 * workers * batchBytes)), Status: result.OK, Why: "Free in /dev/shm.",
		Basis: fmt.Sprintf("PyTorch's loader: two batches of 64 ImageNet photos each, for %s", text.Plural(workers, "worker")),
	}
	if *item.Value < *item.Expected {
		item.Status, item.Why = result.Warn, fmt.Sprintf("/dev/shm has %s free, so PyTorch's loader may die with a bus error.", text.Bytes(*item.Value))
		item.Next = "Start the container with `--shm-size=8g` or `--ipc=host`."
	}
	return item
}

// jpeg rests on our own decoder's speed and on an estimate, so it never warns.
func jpeg(imagesPerSecond float64, gpus []*gpu) result.Check {
	const resNetFLOPs, usualMFU = 24.6e9, 0.15
	item := result.Check{Value: &imagesPerSecond, Status: result.Measured, Why: "Photos of 500 x 375 decoded and resized on every core."}
	var appetite float64
	for _, g := range gpus {
		appetite += usualMFU * g.device.Peaks[cmp.Or(g.precision("half"), "fp32")].FLOPsPerSecond / resNetFLOPs
	}
	if appetite > 0 {
		item.Expected, item.Basis = &appetite, "its GPUs' appetite: an estimate, for ResNet-50 at 15% of their peak"
	}
	if imagesPerSecond < appetite {
		item.Why = fmt.Sprintf("The CPU decodes %s photos a second, and its GPUs could train on about %s.", text.Figure(imagesPerSecond), text.Figure(appetite))
		item.Next = "Training on photos may wait for the CPU here. Decode them once, or on the GPU."
	}
	return item
}
