package driver

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

// layout lists, for each lane, the elements that it holds, in the order of its registers.
type layout [warpLanes][]int

// layouts are those of one instruction. Elements of A, B and C are numbered m + 16k, n + 8k and m + 16n.
type layouts struct{ A, B, C, From, To layout }

// The emulator and the kernels could share one misreading of PTX, so NVIDIA's own headers judge the emulator.
func TestEmulatorAgreesWithNVIDIAsHeaders(t *testing.T) {
	testenv.Arithmetic(t)
	cutlass := testenv.Need(t, "GPUBENCH_CUTLASS", "the prefix of conda's cutlass")
	toolkit := testenv.Need(t, "GPUBENCH_CUDA", "the prefix of conda's cuda-cudart-dev and cuda-crt-dev")
	if !emulator.Inside(t, 1, ampere) {
		return
	}
	headers, _ := filepath.Glob(filepath.Join(toolkit, "targets", "*", "include"))
	if len(headers) == 0 {
		t.Fatalf("no headers under %s", toolkit)
	}
	cute := filepath.Join(t.TempDir(), "cute")
	compile := exec.Command("g++", "-std=c++17", "-I"+filepath.Join(cutlass, "include"), "-I"+headers[0], "testdata/cute.cpp", "-o", cute)
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	var all map[string]layouts
	succeed(json.Unmarshal(must(exec.Command(cute, "layouts").Output()), &all))
	r := newRig()
	for _, name := range []string{"mma_bf16", "mma_f16", "mma_tf32", "mma_k8"} {
		checkMMA(t, r, name, all[name])
	}
	for _, name := range []string{"ldmatrix", "ldmatrix_trans"} {
		checkLdmatrix(t, r, name, all[name])
	}
	checkConversions(t, r, must(exec.Command(cute, "conversions").Output()))
}

// checkMMA multiplies matrices of small whole numbers, which every type holds exactly.
func checkMMA(t *testing.T, r *rig, name string, l layouts) {
	t.Helper()
	const rows, columns = 16, 8
	depth := warpLanes * len(l.A[0]) / rows
	if depth == 0 {
		t.Fatalf("CuTe gave no layout for %s", name)
	}
	random := rand.New(rand.NewPCG(1, 2))
	matrix := func(elements int) []float32 {
		values := make([]float32, elements)
		for i := range values {
			values[i] = float32((1 + random.IntN(100)) * (1 - 2*random.IntN(2)))
		}
		return values
	}
	a, b, c := matrix(rows*depth), matrix(columns*depth), matrix(rows*columns)

	words := make([]uint32, registersWords)
	pack := func(registers []uint32, values []float32, elements []int) {
		for i, element := range elements {
			bits := math.Float32bits(values[element])
			switch {
			case strings.HasSuffix(name, "tf32"):
				registers[i] = bits
			case strings.HasSuffix(name, "bf16"):
				registers[i/2] |= bits >> 16 << (i % 2 * 16)
			default:
				registers[i/2] |= (bits>>16&0x8000 | (bits&^(1<<31)-112<<23)>>13) << (i % 2 * 16)
			}
		}
	}
	for lane := range warpLanes {
		registers := words[lane*laneWords:]
		pack(registers[firstA:], a, l.A[lane])
		pack(registers[firstB:], b, l.B[lane])
		for i, element := range l.C[lane] {
			registers[firstSum+i] = math.Float32bits(c[element])
		}
	}
	words = must(r.transform("planted_"+name, 1, planted{}, words))

	for lane := range warpLanes {
		for i, element := range l.C[lane] {
			m, n, want := element%rows, element/rows, c[element]
			for k := range depth {
				want += a[m+rows*k] * b[n+columns*k]
			}
			if got := math.Float32frombits(words[lane*laneWords+firstSum+i]); got != want {
				t.Errorf("%s: sum %d of lane %d is %v, want %v", name, i, lane, got, want)
				return
			}
		}
	}
}

// checkLdmatrix loads matrices whose elements are their own numbers.
func checkLdmatrix(t *testing.T, r *rig, name string, l layouts) {
	t.Helper()
	const laneElements = 8
	words := make([]uint32, warpLanes*laneElements/2)
	for i := range warpLanes * laneElements {
		words[i/2] |= uint32(l.From[i/laneElements][i%laneElements]) << (i % 2 * 16)
	}
	words = must(r.transform("planted_"+name, 1, planted{}, words))
	for i := range warpLanes * laneElements {
		lane, element := i/laneElements, i%laneElements
		if got, want := int(words[i/2]>>(i%2*16)&0xffff), l.To[lane][element]; got != want {
			t.Errorf("%s: element %d of lane %d is %d, want %d", name, element, lane, got, want)
			return
		}
	}
}

func checkConversions(t *testing.T, r *rig, table []byte) {
	t.Helper()
	names := []string{"round_pair<bf16>", "round_pair<f16>", "round_tf32", "widen<bf16>", "widen<f16>"}
	const cases, firstFloat = 5 << 16, 2
	rows := make([][6]uint32, cases)
	must(binary.Decode(table, binary.NativeEndian, rows))
	words := make([]uint32, cases*len(names))
	for i, row := range rows {
		words[i*len(names)] = row[0]
	}
	words = must(r.transform("planted_convert", cases/warpLanes, planted{}, words))

	isNaN := func(bits uint32) bool { return math.IsNaN(float64(math.Float32frombits(bits))) }
	for column, name := range names {
		for i, row := range rows {
			got, want := words[i*len(names)+column], row[1+column]
			if bothNaN := column >= firstFloat && isNaN(got) && isNaN(want); got != want && !bothNaN {
				t.Errorf("%s of %#08x is %#08x, want %#08x", name, row[0], got, want)
				break
			}
		}
	}
}
