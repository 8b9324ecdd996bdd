package data

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/presets"
)

var pipelines = []string{Stream, Cached}

// numbered returns a folder whose image i has shade i and class i%2. The test images are 200 and 201.
func numbered(tb testing.TB, count int) string {
	tree := files{"val/0/a.png": shade(200), "val/1/b.png": shade(201)}
	for i := range count {
		tree[fmt.Sprintf("train/%d/%03d.png", i%2, i)] = shade(byte(i))
	}
	return folder(tb, tree)
}

// spotted returns a folder with a training image for each letter: o is a good one, and x is cut off.
func spotted(tb testing.TB, pattern string) string {
	tree := files{"val/0/a.png": shade(0), "val/1/b.png": shade(1)}
	for i, letter := range pattern {
		content := asPNG(grayImage(12, randomBytes(uint64(i), 144)))
		if letter == 'x' {
			content = content[:60]
		}
		tree[fmt.Sprintf("train/%d/%02d.png", 2*i/len(pattern), i)] = content
	}
	return folder(tb, tree)
}

func TestEveryPipelineGivesTheSameBatches(t *testing.T) {
	patterns, folders := []string{"oo", "ox", "xxxoxx", "oooooooo", "xooooxxx", "oxooxxooxo"}, map[string]string{}
	for _, pattern := range patterns {
		folders[pattern] = spotted(t, pattern)
	}
	rapid.Check(t, func(r *rapid.T) {
		pattern := rapid.SampledFrom(patterns).Draw(r, "files")
		request, good := Request{Source: folders[pattern], Sample: ops.Shape{H: 9, W: 10, C: 3}}, strings.Count(pattern, "o")
		options := Options{
			Pipeline: Cached, Workers: 1, Batch: rapid.IntRange(1, 8).Draw(r, "batch"), Seed: rapid.Uint64().Draw(r, "seed"),
			Shuffle: rapid.Bool().Draw(r, "shuffle"), Augment: rapid.SampledFrom([]presets.Augment{{}, full}).Draw(r, "augment"),
		}
		perEpoch := (good + options.Batch - 1) / options.Batch
		want := take(t, start(t, open(t, request), options, Train, Place{}), 3*perEpoch)
		for i, batch := range want {
			size := min(options.Batch, good-i%perEpoch*options.Batch)
			if len(batch.Labels) != size || len(batch.Input) != size*270 || batch.EndsEpoch != (i%perEpoch == perEpoch-1) {
				r.Fatalf("batch %d of %d good samples has %d, and ends its epoch: %v", i, good, len(batch.Labels), batch.EndsEpoch)
			}
		}

		options.Workers = rapid.IntRange(1, 5).Draw(r, "workers")
		options.PlannedBytes = rapid.SampledFrom([]int64{0, 1 << 60}).Draw(r, "planned")
		resumed := rapid.IntRange(1, len(want)-1).Draw(r, "resumed")
		for _, options.Pipeline = range pipelines {
			d := open(t, request)
			if got := take(t, start(t, d, options, Train, Place{}), len(want)); !reflect.DeepEqual(got, want) {
				r.Fatalf("%s differs", options.Pipeline)
			}
			if train, _ := d.Samples(); train != good || len(d.Skipped()) != len(pattern)-good {
				r.Fatalf("%s counts %d good samples, and skipped %v", options.Pipeline, train, d.Skipped())
			}
			rest := take(t, start(t, open(t, request), options, Train, want[resumed-1].Next), len(want)-resumed)
			if !reflect.DeepEqual(rest, want[resumed:]) {
				r.Fatalf("%s differs after resuming", options.Pipeline)
			}
		}
	})
}

func TestAnEpochHasEverySampleOnceInItsOwnOrder(t *testing.T) {
	const count = 40
	// At this size, a batch is shared among the workers.
	d := open(t, Request{Source: numbered(t, count), Sample: ops.Shape{H: 100, W: 100, C: 3}})
	orders := map[string]bool{}
	for seed := range uint64(2) {
		options := Options{Pipeline: pipelines[seed], Workers: 3, Batch: count, Seed: seed, Shuffle: true}
		for _, batch := range take(t, start(t, d, options, Train, Place{}), 3) {
			levels := shades(batch)
			orders[string(levels)] = true
			for i, level := range levels {
				if batch.Labels[i] != int32(level%2) || slices.Index(levels, level) != i || level >= count {
					t.Fatalf("samples %v have labels %v", levels, batch.Labels)
				}
			}
		}
	}
	if len(orders) != 6 {
		t.Errorf("two seeds and three epochs gave %d orders", len(orders))
	}
}

func TestOnlyTrainingDataIsShuffledAndAugmented(t *testing.T) {
	tree := files{}
	for i := range 12 {
		tree[fmt.Sprintf("%s/%d/%d.png", []string{"train", "val"}[i/6], i%2, i)] = asPNG(grayImage(4, randomBytes(uint64(i), 16)))
	}
	d := open(t, Request{Source: folder(t, tree), Sample: tiny})
	options := Options{Pipeline: Stream, Workers: 2, Batch: 6, Augment: full}
	train := take(t, start(t, d, options, Train, Place{}), 2)
	if slices.Equal(train[0].Input, train[1].Input) || slices.Equal(train[0].Input, whole(t, d, Train).Input) {
		t.Error("training images are not augmented anew in each epoch")
	}
	options.Shuffle = true
	for _, batch := range take(t, start(t, d, options, Test, Place{}), 2) {
		equal(t, "test values", batch.Input, whole(t, d, Test).Input...)
	}
}

func TestMNIST(t *testing.T) {
	request := requestOf(t, "mnist")
	before := liveHeap()
	d := open(t, request)
	if train, test := d.Samples(); train != 60_000 || test != 10_000 || len(d.Classes) != 10 {
		t.Fatalf("%d + %d samples in classes %v", train, test, d.Classes)
	}
	options := Options{Pipeline: Cached, Workers: 2, Batch: 64}
	batches := start(t, d, options, Train, Place{})
	equal(t, "first labels", next(t, batches).Labels[:6], 5, 0, 4, 1, 9, 2)
	if used := liveHeap() - before; used > 60e6 {
		t.Errorf("55 MB of pixels take %d bytes", used)
	}

	var sum, squares, count float64
	for range 100 {
		for _, value := range next(t, batches).Input {
			sum, squares, count = sum+float64(value), squares+float64(value*value), count+1
		}
	}
	if !(math.Abs(sum/count) < 0.02 && math.Abs(squares/count-1) < 0.02) {
		t.Errorf("normalised values have mean %v and mean square %v", sum/count, squares/count)
	}

	options.Shuffle, options.Augment = true, full
	batches = start(t, d, options, Train, Place{Position: 59_000})
	if allocations := testing.AllocsPerRun(50, func() { next(t, batches) }); allocations > 0 {
		t.Errorf("a batch allocates %v times", allocations)
	}
}

func TestSynthetic(t *testing.T) {
	request := requestOf(t, "resnet-50")
	request.Batch = 48
	d := open(t, request)
	if train, test := d.Samples(); train != 10_032 || test != 0 || len(d.Classes) != 1000 || !d.Synthetic {
		t.Fatalf("%d + %d samples in %d classes", train, test, len(d.Classes))
	}
	options := Options{Pipeline: Cached, Workers: 1, Batch: 2}
	pairs := take(t, start(t, d, options, Train, Place{Position: 10_029}), 3)
	equal(t, "places", []Place{pairs[0].Next, pairs[1].Next, pairs[2].Next}, Place{0, 10_031}, Place{1, 0}, Place{1, 2})
	options.Batch = 48
	three := take(t, start(t, d, options, Train, Place{Position: 10_029}), 1)[0]
	if !three.EndsEpoch || !slices.Equal(three.Input, slices.Concat(pairs[0].Input, pairs[1].Input)) {
		t.Error("samples depend on the batch size")
	}
	if slices.Equal(three.Input[:9], pairs[1].Input[:9]) || slices.Min(three.Labels) == slices.Max(three.Labels) {
		t.Error("samples repeat")
	}
	if _, err := start(t, d, options, Test, Place{}).Next(t.Context()); !errors.Is(err, ErrNoSamples) {
		t.Errorf("the test split gave %v", err)
	}
}

// restingHeap waits for the workers of its bubble, because garbage made during a collection counts as live.
func restingHeap() int64 {
	synctest.Wait()
	return liveHeap()
}

func TestHostBytesIsWhatAFeedTakes(t *testing.T) { synctest.Test(t, checkHostBytes) }

func checkHostBytes(t *testing.T) {
	photos := Request{Source: numbered(t, 100), Sample: ops.Shape{H: 200, W: 200, C: 3}}
	for _, c := range []struct {
		request  Request
		pipeline string
		batch    int
	}{
		{photos, Stream, 4}, {photos, Cached, 4}, {requestOf(t, "sensor"), Cached, 5000}, {requestOf(t, "resnet-50"), Cached, 32},
	} {
		d, options := open(t, c.request), Options{Pipeline: c.pipeline, Workers: 2, Batch: c.batch}
		promised, before := d.HostBytes(options), restingHeap()
		// They stay open until the test ends, so that their memory is the same before and after the next case.
		start(t, d, options, Train, Place{})
		start(t, d, options, Test, Place{})
		if used := restingHeap() - before; math.Abs(float64(used-promised)) > 0.03*float64(promised) {
			t.Errorf("%s, %s: promised %d bytes, took %d", d.Source, c.pipeline, promised, used)
		}
	}
}

func TestStreamingMemoryDoesNotGrow(t *testing.T) { synctest.Test(t, checkStreamingMemory) }

func checkStreamingMemory(t *testing.T) {
	d := open(t, Request{Source: numbered(t, 100), Sample: ops.Shape{H: 32, W: 32, C: 3}})
	batches := start(t, d, Options{Pipeline: Stream, Workers: 2, Batch: 50, Shuffle: true}, Train, Place{})
	next(t, batches)
	before := restingHeap()
	for range 40 {
		next(t, batches)
	}
	if grown := restingHeap() - before; grown > 600e3 {
		t.Errorf("streaming 6 MB of pixels took %d bytes more", grown)
	}
}

func TestCachedReadsFilesOnceAndStreamEveryTime(t *testing.T) {
	root := numbered(t, 2)
	d := open(t, Request{Source: root, Sample: tiny})
	var last Progress
	options := Options{Pipeline: Cached, Workers: 2, Batch: 2, Progress: func(p Progress) { last = p }}
	unfilled := d.HostBytes(options)
	start(t, d, options, Train, Place{})
	if saved := unfilled - d.HostBytes(options); saved != 4*16 || last.Done != 2 || last.Total != 2 {
		t.Errorf("the cache saves %d bytes, and progress ended at %+v", saved, last)
	}
	write(t, root, files{"train/0/000.png": shade(99)})
	equal(t, "cached", shades(next(t, start(t, d, options, Train, Place{}))), 0, 1)
	options.Pipeline = Stream
	equal(t, "streamed", shades(next(t, start(t, d, options, Train, Place{}))), 99, 1)
}

// In a bubble, Wait returns only when no worker spins, and the test fails if one outlives Close.
func TestWorkersRestAndStop(t *testing.T) {
	d := open(t, Request{Source: numbered(t, 30), Sample: tiny})
	for _, pipeline := range pipelines {
		synctest.Test(t, func(t *testing.T) {
			options := Options{Pipeline: pipeline, Workers: 3, Batch: 2}
			ended, cancel := context.WithCancel(t.Context())
			cancel()
			if _, err := d.Feed(ended, options); pipeline == Cached && !errors.Is(err, context.Canceled) {
				t.Errorf("Feed gave %v", err)
			}
			batches := start(t, d, options, Train, Place{})
			synctest.Wait()
			if _, err := batches.Next(ended); !errors.Is(err, context.Canceled) {
				t.Errorf("Next gave %v", err)
			}
			equal(t, "the batch after a cancelled call", shades(next(t, batches)), 0, 2)
			batches.Close()
			if _, err := batches.Next(t.Context()); !errors.Is(err, errClosed) {
				t.Errorf("after Close, Next gave %v", err)
			}
		})
	}
	equal(t, "skipped", skippedNames(d))
}

func TestASplitOfBadFilesIsAnErrorNotAWait(t *testing.T) {
	root := folder(t, files{"train/a/1.png": nil, "train/b/2.png": nil, "val/a/3.png": shade(1), "val/b/4.png": shade(1)})
	for _, pipeline := range pipelines {
		_, err := open(t, Request{Source: root, Sample: tiny}).Feed(t.Context(), Options{Pipeline: pipeline, Workers: 2, Batch: 3})
		if !errors.Is(err, ErrNoSamples) {
			t.Fatalf("%s gave %v", pipeline, err)
		}
		mentions(t, err.Error(), "training", "2 files", "1.png", "empty")
	}
}
