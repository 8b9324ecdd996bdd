package weights

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/nlpodyssey/safetensors"
)

// maxHeaderBytes leaves room for over a hundred thousand tensors.
const maxHeaderBytes = 16 << 20

// header is the start of a safetensors file. The library reads a file only if all of it is in memory.
type header struct {
	tensors  []tensor // in the order of their values
	metadata map[string]string
	// The values are the dataBytes that follow the header's bytes.
	bytes, dataBytes int64
}

type tensor struct {
	name string
	safetensors.TensorInfo
}

func damaged(cause error) error {
	return fmt.Errorf("it is cut short, or not a safetensors file (%w); copy it again, "+
		"or write it with --save or PyTorch's safetensors.torch.save_file", cause)
}

var errNoHeader = damaged(errors.New("it has no whole header"))

func readHeader(from io.Reader) (header, error) {
	prefix, err := io.ReadAll(io.LimitReader(from, 8))
	if err != nil {
		return header{}, err
	}
	if len(prefix) < 8 || binary.LittleEndian.Uint64(prefix) > maxHeaderBytes {
		return header{}, errNoHeader
	}
	length := int64(binary.LittleEndian.Uint64(prefix))
	text, err := io.ReadAll(io.LimitReader(from, length))
	if err != nil {
		return header{}, err
	}
	if int64(len(text)) < length {
		return header{}, errNoHeader
	}
	var parsed safetensors.Metadata
	if err := json.Unmarshal(text, &parsed); err != nil {
		return header{}, damaged(err)
	}

	h := header{metadata: parsed.Metadata(), bytes: 8 + length}
	for name, info := range parsed.Tensors() {
		h.tensors = append(h.tensors, tensor{name, *info})
	}
	slices.SortFunc(h.tensors, func(a, b tensor) int {
		return cmp.Or(slices.Compare(a.DataOffsets[:], b.DataOffsets[:]), cmp.Compare(a.name, b.name))
	})
	for _, t := range h.tensors {
		bytes := float64(t.DType.Size()) // where absurd sizes cannot overflow
		for _, length := range t.Shape {
			bytes *= float64(length)
		}
		if end := float64(h.dataBytes) + bytes; !(end < 1<<53) || t.DataOffsets != [2]uint64{uint64(h.dataBytes), uint64(end)} {
			return header{}, damaged(fmt.Errorf("%q is out of place", t.name))
		}
		h.dataBytes = int64(t.DataOffsets[1])
	}
	return h, nil
}

// reader reads the values of a file's tensors, a chunk at a time.
type reader struct {
	data   io.ReaderAt
	values []float32
	halves []byte
}

func isFloat(t safetensors.DType) bool {
	return t == safetensors.F32 || t == safetensors.F16 || t == safetensors.BF16
}

// chunk returns a tensor's values from first on, up to chunkLen of them. They last until the next call.
func (r *reader) chunk(ctx context.Context, t tensor, first int) ([]float32, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	size := int(t.DType.Size())
	start := int(t.DataOffsets[0]) + first*size
	count := min((int(t.DataOffsets[1])-start)/size, chunkLen)
	r.values = slices.Grow(r.values[:0], count)[:count]
	raw := bytesOf(r.values)
	if t.DType != safetensors.F32 {
		r.halves = slices.Grow(r.halves[:0], count*size)[:count*size]
		raw = r.halves
	}
	if n, err := r.data.ReadAt(raw, int64(start)); n < len(raw) {
		return nil, fmt.Errorf("cannot read %q: %w", t.name, err)
	}
	switch t.DType {
	case safetensors.BF16:
		for i := range r.values {
			r.values[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(raw[2*i:])) << 16)
		}
	case safetensors.F16:
		for i := range r.values {
			r.values[i] = widenF16(binary.LittleEndian.Uint16(raw[2*i:]))
		}
	}
	return r.values, nil
}

func widenF16(half uint16) float32 {
	const exponentBits = 0x7c00
	sign, magnitude := uint32(half&0x8000)<<16, uint32(half&0x7fff)
	switch half & exponentBits {
	case 0:
		return math.Float32frombits(sign | math.Float32bits(float32(magnitude)*0x1p-24))
	case exponentBits:
		return math.Float32frombits(sign | 0xff<<23 | magnitude<<13)
	}
	return math.Float32frombits(sign | (magnitude<<13 + (127-15)<<23))
}
