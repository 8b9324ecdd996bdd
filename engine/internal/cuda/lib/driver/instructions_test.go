package driver

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gpubench-tui/internal/test/emulator"
)

// These tests run the kernels in the emulator's planted_instructions.cu and planted_variants.cu.

const ampere = "GPUBENCH_EMULATED_COMPUTE=80"

// transform runs a kernel on some words, in blocks of one warp, and returns what it leaves.
func (r *rig) transform(kernel string, blocks int, args planted, words []uint32) ([]uint32, error) {
	sized := *r
	sized.device, sized.host = must(r.Alloc(4*len(words))), must(r.AllocPinned(len(words)))
	for i, word := range words {
		sized.host[i] = math.Float32frombits(word)
	}
	launch := sized.prepare(kernel, blocks, args)
	launch.Threads = warpLanes
	err := errors.Join(r.Upload(r.stream, sized.device, sized.host), r.Launch(r.stream, launch),
		r.Download(r.stream, sized.host, sized.device), r.Synchronize(r.stream))
	left := make([]uint32, len(words))
	for i, value := range sized.host {
		left[i] = math.Float32bits(value)
	}
	return left, err
}

// A lane's Registers are four words of A, two of B and four sums.
const (
	warpLanes                 = 32
	firstA, firstB, firstSum  = 0, 4, 6
	laneWords, registersWords = 10, warpLanes * laneWords
)

func TestEmulatorCatchesMisusedInstructions(t *testing.T) {
	for name, c := range map[string]struct {
		kernel        string
		sound, faulty planted
		status        int
	}{
		"mma at two places":          {"planted_parted_mma", planted{}, planted{faulty: 1}, 719},
		"ldmatrix without a lane":    {"planted_parted_ldmatrix", planted{}, planted{faulty: 1}, 719},
		"misaligned row":             {"planted_row", planted{offset: 16}, planted{offset: 8}, 716},
		"row in global memory":       {"planted_row", planted{}, planted{faulty: 1}, 700},
		"copy to a misaligned row":   {"planted_copy_to", planted{offset: 16}, planted{offset: 8}, 716},
		"copy to global memory":      {"planted_copy_to", planted{}, planted{faulty: 1}, 700},
		"copy from a misaligned row": {"planted_copy_from", planted{offset: 4}, planted{offset: 2}, 716},
		"copy from past the end":     {"planted_copy_from", planted{}, planted{offset: 5000}, 700},
		"copy pending at the end":    {"planted_copy_from", planted{}, planted{faulty: 1}, 719},
		"misaligned load":            {"planted_global", planted{offset: 2}, planted{offset: 1}, 716},
	} {
		t.Run(name, func(t *testing.T) {
			if !emulator.Inside(t, 2, ampere) {
				return
			}
			wantStatus(t, "the faulty kernel", newRig().run(c.kernel, 1, c.faulty), c.status)
			if err := rigOn(1).run(c.kernel, 1, c.sound); err != nil {
				t.Errorf("its sound twin, afterwards on another GPU: %v", err)
			}
		})
	}
}

func TestEmulatorLacksNewerInstructions(t *testing.T) {
	for kernel, needs := range map[string]int{
		"planted_mma_bf16": 80, "planted_mma_f16": 80, "planted_mma_tf32": 80, "planted_copy_to": 80,
		"planted_round_bf16": 80, "planted_round_tf32": 80,
		"planted_mma_k8": 75, "planted_ldmatrix": 75, "planted_ldmatrix_trans": 75,
	} {
		for _, capability := range []int{needs - 5, needs} {
			t.Run(fmt.Sprint(kernel, "_on_", capability), func(t *testing.T) {
				if !emulator.Inside(t, 1, fmt.Sprint("GPUBENCH_EMULATED_COMPUTE=", capability)) {
					return
				}
				_, err := newRig().transform(kernel, 1, planted{}, make([]uint32, registersWords))
				if capability < needs {
					wantStatus(t, "on an older GPU", err, 715)
				} else if err != nil {
					t.Error(err)
				}
			})
		}
	}
}

func TestEmulatorLandsCopiesAtTheirWait(t *testing.T) {
	if !emulator.Inside(t, 1, ampere) {
		return
	}
	r := newRig()
	succeed(r.run("planted_copy_groups", 1, planted{}))
	if got, want := fmt.Sprint(r.host[:12]), "[NaN NaN NaN 103 NaN NaN 103 107 NaN 103 107 0]"; got != want {
		t.Errorf("after four waits, three groups read as %s, want %s", got, want)
	}
}

func TestEmulatorTruncatesToTF32(t *testing.T) {
	if !emulator.Inside(t, 1, ampere) {
		return
	}
	const kept = 1 + 1.0/1024
	words := make([]uint32, registersWords)
	for i := range words {
		if i%laneWords < firstSum {
			words[i] = math.Float32bits(kept) | (1<<13 - 1)
		}
	}
	got := math.Float32frombits(must(newRig().transform("planted_mma_tf32", 1, planted{}, words))[firstSum])
	if want := float32(8 * kept * kept); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEmulatorLimitsSharedMemory(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	r := newRig()
	// One variable is declared outside the kernels, one in each, and a third is not used.
	module := func(innerBytes int) string {
		text := ".shared .align 4 .f32 outer;\n.shared .align 16 .b8 out[40000];\n"
		for _, kernel := range []string{"planted_write", "planted_order"} {
			body := fmt.Sprintf("{\n.shared .align 16 .b8 %s_tile[%d];\nld.shared.f32 %%f1, [outer];\n}", kernel, innerBytes)
			text += strings.Replace(r.ptx(kernel, 16), "{}", body, 1)
		}
		return text
	}
	must(r.Load(module(48<<10 - 16)))
	_, err := r.Load(module(48<<10 - 15))
	wantStatus(t, "a byte over 48 KiB", err, 218)
}

func TestEmulatorCounts(t *testing.T) {
	if !emulator.Inside(t, 1, ampere) {
		return
	}
	count, r := emulator.Count(t), newRig()
	// The figures are for each of a block's two warps.
	for _, c := range []struct {
		kernel                     string
		args                       planted
		accesses, conflicts, bytes int64
	}{
		{"planted_banks_4", planted{offset: 0}, 2, 0, 0}, // a broadcast
		{"planted_banks_4", planted{offset: 1}, 2, 0, 0},
		{"planted_banks_4", planted{offset: 2}, 2, 2 * 1, 0},
		{"planted_banks_4", planted{offset: 31}, 2, 0, 0},
		{"planted_banks_4", planted{offset: 32}, 2, 2 * 31, 0},
		{"planted_banks_4", planted{offset: 32, faulty: 1}, 2, 7 + 31, 0},
		{"planted_banks_8", planted{offset: 1}, 2, 0, 0},
		{"planted_banks_8", planted{offset: 16}, 2, 2 * 2 * 15, 0},
		{"planted_banks_16", planted{offset: 1}, 2, 0, 0},
		{"planted_banks_16", planted{offset: 2}, 2, 2 * 4 * 1, 0},
		{"planted_banks_ldmatrix", planted{offset: 0}, 1, 0, 0},
		{"planted_banks_ldmatrix", planted{offset: 4}, 1, 4 * 3, 0},
		{"planted_banks_ldmatrix", planted{offset: 5}, 1, 0, 0},
		{"planted_banks_ldmatrix", planted{offset: 8}, 1, 4 * 7, 0},
		{"planted_banks_copy", planted{offset: 1}, 1, 0, 16 * 16},
		{"planted_banks_copy", planted{offset: 8}, 1, 4 * 7, 16 * 16},
		{"planted_global", planted{}, 0, 0, 32 * 26},
	} {
		succeed(r.run(c.kernel, 1, c.args))
		got := count()
		if got.SharedAccesses != 2*c.accesses || got.BankConflicts != 2*c.conflicts || got.GlobalBytes != 2*c.bytes || got.MMAs != 0 {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
	must(r.transform("planted_mma_f16", 3, planted{offset: 4}, make([]uint32, registersWords)))
	if got := count().MMAs; got != 3*5 {
		t.Errorf("3 warps of 5 mma instructions count as %d", got)
	}
}

func TestEmulatorRunsTheModulesVariant(t *testing.T) {
	if !emulator.Inside(t, 1, ampere) {
		return
	}
	r := newRig()
	for _, c := range []struct {
		kernel string
		want   []float32 // the target, and what the bits 0x3c00 mean
	}{
		{"planted_variant_bf16", []float32{80, 1.0 / 128}},
		{"planted_variant_f16", []float32{80, 1}},
		{"planted_variant_f16", []float32{75, 1}},
	} {
		r.target = int(c.want[0])
		succeed(r.run(c.kernel, 1, planted{}))
		if got := r.host[:2]; !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.kernel, got, c.want)
		}
	}
}

// Run it as: GPUBENCH_EMULATED_COMPUTE=80 scripts/with-emulated-gpu go test -run '^$' -bench Emulator PACKAGE.
func BenchmarkEmulator(b *testing.B) {
	if d, err := Open(); err != nil || !strings.Contains(must(d.Describe())[0].Name, "Emulated") {
		b.Skip("run this under scripts/with-emulated-gpu")
	}
	for _, name := range []string{"mma_bf16", "mma_f16", "mma_tf32", "mma_k8", "ldmatrix", "ldmatrix_trans"} {
		b.Run(name, func(b *testing.B) {
			const instructions = 100_000
			r, least := newRig(), time.Hour
			for b.Loop() {
				start := time.Now()
				must(r.transform("planted_"+name, 1, planted{offset: instructions - 1}, make([]uint32, registersWords)))
				least = min(least, time.Since(start))
			}
			b.ReportMetric(float64(least.Nanoseconds())/instructions, "ns/instruction")
		})
	}
}
