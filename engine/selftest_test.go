package engine

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

// builtinKernels lists the kernels in the embedded PTX, but for the modules that match a pattern.
func builtinKernels(t *testing.T, except string) (names []string) {
	files, err := os.ReadDir("internal/cuda/kernels/ptx")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		module := strings.TrimSuffix(file.Name(), ".ptx.gz")
		text, err := kernels.PTX(module)
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range regexp.MustCompile(`\.entry (\w+)`).FindAllStringSubmatch(text, -1) {
			if !regexp.MustCompile(except).MatchString(module + " " + entry[1]) {
				names = append(names, entry[1])
			}
		}
	}
	return names
}

// No run launches the kernels of check's probes, which judge their own results.
func TestSelfTestLaunchesEveryKernelThatARunCan(t *testing.T) {
	testenv.Exhaustive(t)
	for _, card := range []struct {
		compute, multiprocessors int
		lacks, precisions        string
	}{
		{90, 132, "probe|sm75", "fp32 tf32 bf16 fp16"},
		{75, 1, "probe|sm80|bf16", "fp32 fp16"},
	} {
		t.Run(fmt.Sprint(card.compute), func(t *testing.T) {
			t.Parallel()
			if !emulator.Inside(t, 1, emulator.CuDNN+"on", emulator.CuBLASLt+"on", fmt.Sprint("GPUBENCH_EMULATED_COMPUTE=", card.compute),
				fmt.Sprint("GPUBENCH_EMULATED_MULTIPROCESSORS=", card.multiprocessors)) {
				return
			}
			launched, precisions := emulator.Launched(t), make(map[string][]string)
			err := SelfTest(t.Context(), "cuda", func(check Check) {
				if precisions[check.Kernels] = slices.Compact(append(precisions[check.Kernels], check.Precision)); check.Error != nil {
					t.Errorf("%s, on %s in %s: %s", check.Case, check.Kernels, check.Precision, *check.Error)
				}
			})
			if err != nil || strings.Join(precisions["builtin"], " ") != card.precisions || !slices.Equal(precisions["cudnn"], precisions["builtin"]) {
				t.Errorf("the precisions were %v (%v)", precisions, err)
			}
			all, ran := builtinKernels(t, card.lacks), launched()
			if missed := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(ran, name) }); len(missed) > 0 {
				t.Errorf("never launched: %v", missed)
			}
			t.Logf("%d kernels were launched, of %d", len(ran), len(all))
		})
	}
}

// A large card splits the small cases' work, and so would choose other tiles than those of a real model.
func TestSelfTestFailsOnALargeCardWithOneBrokenKernel(t *testing.T) {
	testenv.Exhaustive(t)
	for _, kernel := range []string{"conv_forward_64x64_wide_f32", "conv_filter_128x128_wide_f32", "gather_images"} {
		t.Run(kernel, func(t *testing.T) {
			t.Parallel()
			if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_MULTIPROCESSORS=132", "GPUBENCH_EMULATED_BROKEN="+kernel) {
				return
			}
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			var failed bool
			_ = SelfTest(ctx, "cuda", func(check Check) {
				if failed = check.Error != nil; failed || check.Precision != "fp32" {
					stop()
				}
			})
			if !failed {
				t.Error("every check in fp32 passed")
			}
		})
	}
}
