package weights

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/nlpodyssey/safetensors"

	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/internal/interrupt"
)

// Encode writes the weights as a safetensors file that PyTorch's load_state_dict takes.
func (w Weights) Encode(to io.Writer) error {
	views := map[string]view{}
	for _, e := range w.entries() {
		views[e.name] = view{e}
	}
	return safetensors.SerializeToWriter(views, map[string]string{"format": "pt"}, to)
}

// EncodeBytes is the memory that Encode takes: that of the largest tensor.
func EncodeBytes(model *graph.Model) (most int64) {
	for _, stored := range model.Stored {
		most = max(most, 4*int64(stored.Len()))
	}
	return most
}

// view encodes an entry only when it is written, so that one is in memory at a time.
type view struct{ entry }

func (v view) DType() safetensors.DType { return safetensors.F32 }
func (v view) Shape() []uint64          { return v.shape }
func (v view) DataLen() uint64          { return 4 * uint64(len(v.values)) }

func (v view) Data() []byte {
	data := make([]byte, v.DataLen())
	for place, value := range v.inTorchOrder() {
		binary.LittleEndian.PutUint32(data[4*place:], math.Float32bits(*value))
	}
	return data
}

// Load reads a safetensors file that holds exactly the model's weights.
func Load(ctx context.Context, path string, model *graph.Model) (Weights, error) {
	// Room for wider types, an auxiliary head or a near miss, each of which gets its own message.
	limit := 4*model.Sizes.Bytes() + 256<<20
	data, err := readAtMost(ctx, path, limit)
	if err != nil {
		return Weights{}, fmt.Errorf("cannot read the weights: %w", err)
	}
	if int64(len(data)) == limit {
		return Weights{}, fmt.Errorf("%s is far larger than this model's weights; %s", path, sameModel)
	}
	w, err := Decode(ctx, data, model)
	if err != nil {
		return Weights{}, fmt.Errorf("%s: %w", path, err)
	}
	return w, nil
}

func readAtMost(ctx context.Context, path string, limitBytes int64) ([]byte, error) {
	file, err := interrupt.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	// Growing step by step would take several times the file's size.
	data := bytes.NewBuffer(make([]byte, 0, min(info.Size(), limitBytes)+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(file, limitBytes))
	return data.Bytes(), err
}

const sameModel = "use the preset and the dataset that it was saved with"

// Decode is Load for a file's contents.
func Decode(ctx context.Context, data []byte, model *graph.Model) (Weights, error) {
	file, err := safetensors.Deserialize(data)
	if err != nil {
		return Weights{}, fmt.Errorf("it is cut short, or not a safetensors file (%w); copy it again, "+
			"or write it with --save or PyTorch's safetensors.torch.save_file", err)
	}
	w := zeroed(model)
	known := map[string]bool{}
	for _, e := range w.entries() {
		known[e.name] = true
		tensor, found := file.Tensor(e.name)
		switch {
		case !found:
			return Weights{}, fmt.Errorf("it has no %s, which this model needs; %s", e.name, sameModel)
		case !slices.Equal(tensor.Shape(), e.shape):
			return Weights{}, fmt.Errorf("%s has shape %v, and this model needs %v; %s", e.name, tensor.Shape(), e.shape, sameModel)
		case tensor.DType() != safetensors.F32:
			return Weights{}, fmt.Errorf("%s is %v, not F32; call .float() on the model before saving it", e.name, tensor.DType())
		}
		for place, value := range e.inTorchOrder() {
			if place%chunkLen == 0 && ctx.Err() != nil {
				return Weights{}, ctx.Err()
			}
			*value = math.Float32frombits(binary.LittleEndian.Uint32(tensor.Data()[4*place:]))
		}
	}
	for _, name := range slices.Sorted(slices.Values(file.Names())) {
		if !known[name] && !strings.HasSuffix(name, "num_batches_tracked") && !strings.HasPrefix(name, "AuxLogits.") {
			return Weights{}, fmt.Errorf("it holds %q, which this model has no place for; %s", name, sameModel)
		}
	}
	return w, nil
}
