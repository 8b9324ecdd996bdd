package weights

import (
	"io"
	"strconv"
	"unsafe"

	"github.com/nlpodyssey/safetensors"

	"gpubench-tui/engine/internal/graph"
)

// headsKey is in the metadata of the transformers that we save, since no tensor's shape shows their count of heads.
const headsKey = "gpubench_heads"

// Encode writes the weights as a safetensors file that load_state_dict and from_pretrained take.
// For the first, a tied table is there under both of its names.
func (w Weights) Encode(to io.Writer) error {
	views, scratch := map[string]view{}, make([]float32, EncodeBytes(w.model)/4)
	for _, e := range entries(w.model) {
		views[e.name] = view{e, w.spaces[e.space], scratch}
		if e.tiedName != "" {
			views[e.tiedName] = views[e.name]
		}
	}
	metadata := map[string]string{"format": "pt"}
	if t := w.model.Transformer; t != nil {
		metadata[headsKey] = strconv.Itoa(t.Heads)
	}
	return safetensors.SerializeToWriter(views, metadata, to)
}

// EncodeBytes is the memory that Encode takes: that of the largest tensor that it cannot write from where it lies.
func EncodeBytes(model *graph.Model) (most int64) {
	for _, e := range entries(model) {
		if e.reordered() || e.absent {
			most = max(most, 4*int64(e.layout.Len()))
		}
	}
	return most
}

// view encodes an entry only when it is written, so that all can share their scratch.
type view struct {
	entry
	all, scratch []float32
}

func (v view) DType() safetensors.DType { return safetensors.F32 }
func (v view) Shape() []uint64          { return v.shape }
func (v view) DataLen() uint64          { return 4 * uint64(v.layout.Len()) }

func (v view) Data() []byte {
	if !v.absent && !v.reordered() {
		return bytesOf(v.in(v.all))
	}
	ordered := v.scratch[:v.layout.Len()]
	if v.absent {
		clear(ordered)
		return bytesOf(ordered)
	}
	values := v.in(v.all)
	for i, place := range v.places(0, len(values)) {
		ordered[i] = values[place]
	}
	return bytesOf(ordered)
}

// bytesOf relies on the processor being little-endian, as the format and all that we build for are.
func bytesOf(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}
