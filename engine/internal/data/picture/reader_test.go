package picture

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/jpeg"
	"image/png"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"gpubench-tui/engine/internal/ops"
)

const workers = 16

// blank returns two files of one megapixel.
func blank(t *testing.T) (asJPEG, asPNG string) {
	picture := image.NewGray(image.Rect(0, 0, 1000, 1000))
	var files [2]bytes.Buffer
	if err := errors.Join(jpeg.Encode(&files[0], picture, nil), png.Encode(&files[1], picture)); err != nil {
		t.Fatal(err)
	}
	return saved(t, files[0].Bytes()), saved(t, files[1].Bytes())
}

// atOnce has every worker read a file, and counts those that hold its image at the same time.
func atOnce(t *testing.T, r *Reader, path string) (most int32) {
	synctest.Test(t, func(t *testing.T) {
		var decoded atomic.Int32
		counted := make(chan struct{})
		for range workers {
			go func() {
				_ = r.withFile(context.Background(), ops.Shape{H: maxSide}, path, func(*workspace, raster) {
					decoded.Add(1)
					<-counted
				})
			}()
		}
		synctest.Wait()
		most = decoded.Load()
		close(counted)
		if synctest.Wait(); decoded.Load() != workers {
			t.Errorf("only %d workers read the file", decoded.Load())
		}
	})
	return most
}

func TestWorkersWaitForRoomToDecode(t *testing.T) {
	asJPEG, asPNG := blank(t)
	for name, c := range map[string]struct {
		path       string
		spareBytes int64
		want       int32
	}{
		"ample room":             {asJPEG, 200e6, workers},
		"JPEGs of 2 MB":          {asJPEG, 4 * 7e6, 3},
		"PNGs of up to 20 MB":    {asPNG, 4 * 50e6, 2},
		"a long file":            {saved(t, append(contents(t, asJPEG), make([]byte, 1e6)...)), 4 * 10e6, 1},
		"less room than for one": {asPNG, 1e6, 1},
		"no room":                {asJPEG, -1, 1},
	} {
		if got := atOnce(t, NewReader(c.spareBytes, workers), c.path); got != c.want {
			t.Errorf("%s: %d images were in memory at once, want %d", name, got, c.want)
		}
	}
}

func TestALargeImagesMemoryIsNotKept(t *testing.T) {
	heapBytes := func() int64 {
		var stats runtime.MemStats
		runtime.GC() // a pool outlasts one
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	path, _ := blank(t)
	heapBytes()
	before := heapBytes()
	atOnce(t, NewReader(4*20e6, workers), path)
	if kept := heapBytes() - before; kept > 1e6 {
		t.Errorf("%d bytes are kept", kept)
	}
}
