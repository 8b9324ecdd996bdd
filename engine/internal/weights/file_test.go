package weights

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"github.com/nlpodyssey/safetensors"
	"pgregory.net/rapid"
)

// fixture was written by Encode. Users hold files like it, so it must always
// load: add another beside it rather than replace it.
const fixture = "testdata/counted.safetensors"

// counted returns the fixture's weights. In PyTorch's order, each tensor counts
// up from its own thousand.
func counted(tb testing.TB) Weights {
	w := zeroed(newModel(tb, 5, 3))
	for i, tensor := range []struct {
		name                    string
		channels, height, width int
	}{
		{"conv1.weight", 2, 3, 4},
		{"conv1.bias", 1, 1, 1},
		{"bn1.weight", 1, 1, 1},
		{"bn1.bias", 1, 1, 1},
		{"bn1.running_mean", 1, 1, 1},
		{"bn1.running_var", 1, 1, 1},
		{"fc1.weight", 5, 2, 4},
		{"fc1.bias", 1, 1, 1},
	} {
		values, pixels := w.named(tensor.name), tensor.height*tensor.width
		for j := range values {
			output, pixel, channel := j/tensor.channels/pixels, j/tensor.channels%pixels, j%tensor.channels
			values[j] = float32(1000*(i+1) + (output*tensor.channels+channel)*pixels + pixel)
		}
	}
	return w
}

func encode(tb testing.TB, w Weights) []byte {
	var file bytes.Buffer
	must(tb, w.Encode(&file))
	return file.Bytes()
}

type tensors map[string]safetensors.View

// zeros is a tensor of any type and shape, a scalar included.
type zeros struct {
	dtype safetensors.DType
	shape []uint64
}

func (z zeros) DType() safetensors.DType { return z.dtype }
func (z zeros) Shape() []uint64          { return append([]uint64{}, z.shape...) }
func (z zeros) Data() []byte             { return make([]byte, z.DataLen()) }

func (z zeros) DataLen() uint64 {
	size := z.dtype.Size()
	for _, length := range z.shape {
		size *= length
	}
	return size
}

func parse(t *testing.T, data []byte) tensors {
	file, err := safetensors.Deserialize(data)
	must(t, err)
	all := tensors{}
	for _, tensor := range file.Tensors() {
		all[tensor.Name] = tensor.TensorView
	}
	return all
}

// edited returns the fixture's weights as a file, after a change to its tensors.
func edited(t *testing.T, change func(tensors)) []byte {
	all := parse(t, encode(t, counted(t)))
	change(all)
	file, err := safetensors.Serialize(all, nil)
	must(t, err)
	return file
}

// with returns the fixture's weights as a file, with one tensor added or replaced by zeros.
func with(t *testing.T, name string, dtype safetensors.DType, shape ...uint64) []byte {
	return edited(t, func(all tensors) { all[name] = zeros{dtype, shape} })
}

func TestFixtureLoads(t *testing.T) {
	want := counted(t)
	got, err := taken(Load(t.Context(), fixture, want.model))
	must(t, err)
	if !reflect.DeepEqual(got.spaces, want.spaces) {
		t.Errorf("got %v, want %v", got.spaces, want.spaces)
	}
}

func TestFileHasPyTorchsNamesShapesAndOrder(t *testing.T) {
	shapes := map[string][]uint64{}
	for name, tensor := range parse(t, encode(t, counted(t))) {
		shapes[name] = tensor.Shape()
		values := make([]float32, tensor.DataLen()/4)
		_, err := binary.Decode(tensor.Data(), binary.LittleEndian, values)
		must(t, err)
		if !slices.IsSorted(values) {
			t.Errorf("%s does not count up: %v", name, values)
		}
	}
	want := map[string][]uint64{
		"conv1.weight": {5, 2, 3, 4}, "conv1.bias": {5}, "fc1.weight": {3, 40}, "fc1.bias": {3},
		"bn1.weight": {5}, "bn1.bias": {5}, "bn1.running_mean": {5}, "bn1.running_var": {5},
	}
	if !reflect.DeepEqual(shapes, want) {
		t.Errorf("got %v, want %v", shapes, want)
	}
}

func TestRoundTripKeepsEveryBit(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		w := zeroed(newModel(t, rapid.IntRange(1, 4).Draw(r, "filters"), rapid.IntRange(1, 3).Draw(r, "units")))
		for _, e := range entries(w.model) {
			values := w.named(e.name)
			for i, bits := range rapid.SliceOfN(rapid.Uint32(), len(values), len(values)).Draw(r, e.name) {
				values[i] = math.Float32frombits(bits)
			}
		}
		back, err := taken(Decode(t.Context(), encode(t, w), w.model))
		if err != nil {
			r.Fatal(err)
		}
		sameBits := func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }
		for space, want := range w.spaces {
			if !slices.EqualFunc(back.spaces[space], want, sameBits) {
				r.Fatalf("got %v, want %v", back.spaces[space], want)
			}
		}
	})
}

func TestPyTorchsExtrasAreIgnored(t *testing.T) {
	want := counted(t)
	for name, file := range map[string][]byte{
		"a batch counter":   with(t, "bn1.num_batches_tracked", safetensors.I64),
		"an auxiliary head": with(t, "AuxLogits.fc.weight", safetensors.F32, 3, 4),
	} {
		if got, err := taken(Decode(t.Context(), file, want.model)); err != nil || !reflect.DeepEqual(got.spaces, want.spaces) {
			t.Errorf("with %s: got %v, %v", name, got.spaces, err)
		}
	}
}

func TestBadFilesAreRefusedByName(t *testing.T) {
	good := encode(t, counted(t))
	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"another model": {encode(t, zeroed(newModel(t, 5, 4))), "fc1.weight has shape [4 40], and this model needs [3 40]"},
		"transposed":    {with(t, "fc1.weight", safetensors.F32, 40, 3), "fc1.weight has shape [40 3]"},
		"channels last": {with(t, "conv1.weight", safetensors.F32, 5, 3, 4, 2), "conv1.weight has shape [5 3 4 2]"},
		"missing":       {edited(t, func(all tensors) { delete(all, "bn1.running_var") }), "no bn1.running_var"},
		"unexpected":    {with(t, "fc2.bias", safetensors.F32, 3), `holds "fc2.bias"`},
		"odd name":      {with(t, "\x1b[2J", safetensors.F32, 3), `holds "\x1b[2J"`},
		"doubles":       {with(t, "conv1.bias", safetensors.F64, 5), "conv1.bias is F64"},
		"integers":      {with(t, "fc1.bias", safetensors.I32, 3), "fc1.bias is I32"},
		"cut short":     {good[:len(good)-1], "cut short"},
		"empty":         {nil, "cut short"},
		"trailing data": {append(slices.Clone(good), 0), "not a safetensors file"},
		"a zip file":    {[]byte("PK\x03\x04\x00\x00\x08\x08\x00\x00archive/data.pkl"), "it is a zip archive"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "weights")
			must(t, os.WriteFile(path, c.file, 0o600))
			_, err := Load(t.Context(), path, counted(t).model)
			if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
				t.Errorf("got %v, want the path and %q", err, c.want)
			}
		})
	}
}

func TestAPipeLoads(t *testing.T) {
	want, path := counted(t), filepath.Join(t.TempDir(), "fifo")
	must(t, syscall.Mkfifo(path, 0o600))
	file, written := encode(t, want), make(chan error)
	go func() { written <- os.WriteFile(path, file, 0o600) }()
	got, err := taken(Load(t.Context(), path, want.model))
	must(t, err)
	must(t, <-written)
	if !reflect.DeepEqual(got.spaces, want.spaces) {
		t.Errorf("got %v, want %v", got.spaces, want.spaces)
	}
}

func TestEveryHalfFloatLoads(t *testing.T) {
	model, data := oneTensor(t, 1<<16), []byte{}
	for bits := range 1 << 16 {
		data = binary.LittleEndian.AppendUint16(data, uint16(bits))
	}
	for half, fractionBits := range map[safetensors.DType]int{safetensors.F16: 10, safetensors.BF16: 7} {
		tensor, err := safetensors.NewTensorView(half, []uint64{2, 1 << 15}, data)
		must(t, err)
		file, err := safetensors.Serialize(tensors{"fc1.weight": tensor}, nil)
		must(t, err)
		w, err := taken(Decode(t.Context(), file, model))
		must(t, err)
		for bits, got := range w.named("fc1.weight") {
			highest := 1<<(15-fractionBits) - 1
			exponent, fraction := bits>>fractionBits&highest, math.Ldexp(float64(bits%(1<<fractionBits)), -fractionBits)
			want := math.Ldexp(float64(min(exponent, 1))+fraction, max(exponent, 1)-highest/2)
			if exponent == highest {
				want = map[bool]float64{true: math.Inf(1), false: math.NaN()}[fraction == 0]
			}
			if cmp.Compare(float64(got), math.Copysign(want, float64(1-2*(bits>>15)))) != 0 {
				t.Fatalf("%v %#x loaded as %g, and its size is %g", half, bits, got, want)
			}
		}
	}
}

func TestUnreadablePathsAreRefusedByName(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent")} {
		if _, err := Load(t.Context(), path, counted(t).model); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s gave %v", path, err)
		}
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	w := counted(t)
	file := encode(t, w)
	for length := range file {
		if _, err := Decode(t.Context(), file[:length:length], w.model); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Fatalf("%d of %d bytes gave %v", length, len(file), err)
		}
	}
}

// A damaged header is refused in plain text, or is harmless: the same weights load.
func TestCorruptHeaders(t *testing.T) {
	w := counted(t)
	good := encode(t, w)
	end := 8 + binary.LittleEndian.Uint64(good)
	header, data := good[8:end], good[end:]
	tokens := regexp.MustCompile(`"[^"]*"|\d+|\[[^]]*]|.`).FindAllIndex(header, -1)
	tokens = append(tokens, regexp.MustCompile(`\d+|\{[^{}]*}`).FindAllIndex(header, -1)...)
	replacements := rapid.SampledFrom([]string{
		"", "0", "1", "-1", "1.5", "4611686018427387904", "18446744073709551615", "18446744073709551616",
		"null", "[]", "[0,0]", "[[]]", "{}", `""`, `"F64"`, `"U8"`, `"fc1.bias"`, `"__metadata__"`, `"\u001b[2J"`,
	})
	check := func(r *rapid.T, file []byte) {
		got, err := taken(Decode(t.Context(), file, w.model))
		if err == nil && !reflect.DeepEqual(got.spaces, w.spaces) {
			r.Fatalf("other weights loaded from %q", file)
		} else if err != nil && strings.ContainsFunc(err.Error(), unicode.IsControl) {
			r.Fatalf("the error has control characters: %q", err)
		}
	}
	rapid.Check(t, func(r *rapid.T) {
		for range 10 {
			file := slices.Clone(good)
			file[rapid.Uint64Range(0, end-1).Draw(r, "place")] = rapid.Byte().Draw(r, "byte")
			check(r, file)

			token := rapid.SampledFrom(tokens).Draw(r, "token")
			changed := slices.Concat(header[:token[0]], []byte(replacements.Draw(r, "replacement")), header[token[1]:])
			check(r, slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(changed))), changed, data))
		}
	})
}
