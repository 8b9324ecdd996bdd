package data

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"gpubench-tui/engine/internal/data/augment"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/presets"
)

var photo = ops.Shape{N: 1, H: 150, W: 150, C: 3}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// measure reports the rate by the whole process's CPU time, which other load disturbs less than the clock.
func measure(b *testing.B, samples int, work func(i int)) {
	b.ReportAllocs()
	start := cpuTime()
	for i := 0; b.Loop(); i++ {
		work(i)
	}
	b.ReportMetric(float64(b.N*samples)/(cpuTime()-start).Seconds(), "samples/cpu-s")
}

// BenchmarkFullAugmentation and BenchmarkDecodeAndResize are our side of scripts/input-yardstick.
func BenchmarkFullAugmentation(b *testing.B) {
	const images = 200
	pixels, values := randomBytes(1, images*photo.SampleLen()), make([]float32, photo.SampleLen())
	sampler := augment.NewSampler(photo, nil, nil)
	measure(b, 1, func(i int) {
		sampler.Sample(values, row(pixels, i%images, len(values)), augment.Draw(full, photo, 1, 0, i))
	})
}

var keptPixels = flag.String("pixels", "", "a file to which BenchmarkDecodeAndResize writes what it decoded")

func BenchmarkDecodeAndResize(b *testing.B) {
	paths, _ := filepath.Glob(filepath.Join(testData(b), "cats_and_dogs_filtered", "validation", "*", "*.jpg"))
	if len(paths) == 0 {
		b.Fatal("no photos")
	}
	pixels, pictures := make([]byte, len(paths)*photo.SampleLen()), newPictures(0, 1)
	measure(b, 1, func(i int) {
		if err := pictures.Read(b.Context(), row(pixels, i%len(paths), photo.SampleLen()), photo, paths[i%len(paths)]); err != nil {
			b.Fatal(err)
		}
	})
	if *keptPixels != "" {
		if err := os.WriteFile(*keptPixels, pixels, 0o600); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkBatches(b *testing.B) {
	for _, c := range []struct{ preset, augment string }{
		{"mnist", "none"}, {"mnist", "flip"}, {"mnist", "full"}, {"sensor", "none"},
	} {
		b.Run(c.preset+"/"+c.augment, func(b *testing.B) {
			request := requestOf(b, c.preset)
			ranges, _ := presets.AugmentNamed(c.augment)
			options := Options{Pipeline: Cached, Workers: 2, Batch: request.Batch, Shuffle: true, Augment: ranges}
			batches := start(b, open(b, request), options, Train, Place{})
			measure(b, request.Batch, func(int) { next(b, batches) })
		})
	}
}

func BenchmarkOpenMNIST(b *testing.B) {
	request := requestOf(b, "mnist")
	measure(b, 70_000, func(int) { open(b, request) })
}

// BenchmarkLargeFolder times Open and the first batch on a folder of links, and then
// shows the live heap at that batch and at the end of the epoch.
func BenchmarkLargeFolder(b *testing.B) {
	for _, count := range []int{30_000, 300_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			root := b.TempDir()
			write(b, root, files{"one.png": shade(1), "0/.keep": nil, "1/.keep": nil})
			for i := range count {
				if err := os.Symlink("../one.png", fmt.Sprintf("%s/%d/%d.png", root, i%2, i)); err != nil {
					b.Fatal(err)
				}
			}
			var batches *Batches
			for b.Loop() {
				if batches != nil {
					batches.Close()
				}
				d := open(b, Request{Source: root, Sample: tiny})
				batches = start(b, d, Options{Pipeline: Stream, Workers: 2, Batch: 64, Shuffle: true}, Train, Place{})
				next(b, batches)
			}
			b.ReportMetric(float64(liveHeap())/1e6, "MB-at-start")
			for ended := false; !ended; {
				ended = next(b, batches).EndsEpoch
			}
			b.ReportMetric(float64(liveHeap())/1e6, "MB-at-end")
		})
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // a pool lets go on the second
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
