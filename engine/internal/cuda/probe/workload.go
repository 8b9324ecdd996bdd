package probe

import (
	"slices"
	"time"

	"gpubench-tui/engine/internal/cuda/lib/driver"
)

// workload is work that comes in sizes.
type workload struct {
	// sizes grow. A batch of the last is repeated up to mostRepeats times.
	sizes       []int
	mostRepeats int
	prepare     func(size int) error
	// batch does the work, verifies it, and returns its amount and the GPU's time for it.
	batch func(repeats int) (amount float64, took driver.Milliseconds, err error)
}

const (
	// A batch grows until it takes the host this long. That hides the cost of a launch,
	// and on any card keeps a batch short enough for a stop and for a display's watchdog.
	shortestBatch = 12 * time.Millisecond
	leastBatches  = 3
)

// measure runs batches for the budget, and in any case until they have stopped growing.
func (l workload) measure(budget time.Duration) (Result, error) {
	if len(l.sizes) == 0 {
		return Result{}, unavailable("the GPU has too little free memory")
	}
	var rates []float64
	began, sizes, repeats, settled := time.Now(), l.sizes, 1, 0
	err := l.prepare(sizes[0])
	for err == nil && (settled < leastBatches || time.Since(began) < budget) {
		start := time.Now()
		amount, took, failure := l.batch(repeats)
		switch short := time.Since(start) < shortestBatch; {
		case failure != nil:
			err = failure
		case short && len(sizes) > 1:
			sizes, rates, settled = sizes[1:], nil, 0
			err = l.prepare(sizes[0])
		case short && repeats < l.mostRepeats:
			repeats, settled = 2*repeats, 0
		default:
			rates, settled = append(rates, amount/float64(took)*1000), settled+1
		}
	}
	if len(rates) < leastBatches {
		return Result{}, err
	}
	fifth := (len(rates) + 4) / 5
	return Result{PerSecond: median(rates), FirstPerSecond: median(rates[:fifth]), LastPerSecond: median(rates[len(rates)-fifth:]), Size: sizes[0]}, err
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// growing lists the sizes from least, each a factor larger, while they are within most and their memory within half of what is free.
func growing(least, factor, most int, free int64, bytesOf func(size int) int) (sizes []int) {
	for size := least; size <= most && int64(bytesOf(size)) <= free/2; size *= factor {
		sizes = append(sizes, size)
	}
	return sizes
}

// repeat returns a function that calls another so many times.
func repeat(times int, call func() error) func() error {
	return func() (err error) {
		for i := 0; i < times && err == nil; i++ {
			err = call()
		}
		return err
	}
}
