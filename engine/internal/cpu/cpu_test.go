package cpu

import (
	"fmt"
	"testing"

	"gpubench-tui/engine/internal/conform/conformtest"
)

func TestConformance(t *testing.T) {
	for _, threads := range []int{1, 3} {
		for _, device := range All(threads) {
			t.Run(fmt.Sprintf("%s on %d threads", device.Info().Kernels, threads), func(t *testing.T) {
				conformtest.Run(t, device)
			})
		}
	}
}
