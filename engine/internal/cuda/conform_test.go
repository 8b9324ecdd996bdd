package cuda

import (
	"fmt"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/conform/conformtest"
	"gpubench-tui/internal/test/emulator"
)

func gpu(t *testing.T, ordinal int) *Device {
	t.Helper()
	gpus, err := Devices()
	must(t, err)
	return gpus[ordinal]
}

// fataler is a test, a benchmark or a property check.
type fataler interface {
	Helper()
	Fatal(...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConforms(t *testing.T) {
	// The second is an H100's count, on which even small sums are split.
	for _, multiprocessors := range []int{1, 132} {
		t.Run(fmt.Sprint(multiprocessors, " multiprocessors"), func(t *testing.T) {
			if emulator.Inside(t, 2, fmt.Sprint("GPUBENCH_EMULATED_MULTIPROCESSORS=", multiprocessors)) {
				conformtest.Run(t, gpu(t, 1))
			}
		})
	}
}

// The cases are too small for the larger tiles to be chosen, so each is forced
// in turn. Products are cut into as many launches as can be.
func TestEveryTileConforms(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	d := gpu(t, 0)
	d.launchFLOPs = 1
	for _, shape := range tiles {
		lastResort := tiles[len(tiles)-1] // for channels that wide loads do not fit
		lastResort.share = 1e-9
		d.tiles = []tile{shape, lastResort}
		for _, c := range conform.Cases() {
			if strings.HasPrefix(c.Name, "conv") || strings.HasPrefix(c.Name, "dense") {
				if _, err := c.Check(t.Context(), d); err != nil {
					t.Errorf("%s, tile %+v: %v", c.Name, shape, err)
				}
			}
		}
	}
	if kernels := fmt.Sprint(d.functions); strings.Count(kernels, "conv_") != 3*len(tiles)+1 {
		t.Errorf("not every kernel of conv ran: %s", kernels)
	}
}
