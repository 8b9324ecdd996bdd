package weights

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"

	"gpubench-tui/engine/internal/foreign"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/interrupt"
	"gpubench-tui/presets"
)

// Llama 3 is known by either of these.
const llama3Vocabulary, llama3Theta = 128_256, 500_000

// shardName is how save_pretrained names the files of a checkpoint that it splits.
var shardName = regexp.MustCompile(`-\d{5}-of-0*([2-9]|[1-9]\d+)\.safetensors$|\.index\.json$`)

// Load checks that a safetensors file holds exactly the model's weights. The caller must close the source.
func Load(ctx context.Context, path string, model *graph.Model) (Source, error) {
	file, err := interrupt.Open(ctx, path)
	if err != nil {
		return Source{}, fmt.Errorf("cannot read the weights: %w", err)
	}
	source, err := open(ctx, file, model)
	if err == nil {
		return source, nil
	}
	source.Close()
	err = cmp.Or(foreign.Weights(path), err)
	if shardName.MatchString(path) && ctx.Err() == nil {
		err = errors.New(`it is part of a sharded checkpoint, and --load takes one file; write one with save_pretrained(folder, max_shard_size="100GB")`)
	}
	return Source{}, fmt.Errorf("%s: %w", path, err)
}

// open returns a source to close even if it fails.
func open(ctx context.Context, file fs.File, model *graph.Model) (Source, error) {
	s := Source{model: model, file: file}
	info, err := file.Stat()
	if err != nil {
		return s, err
	}
	if info.IsDir() {
		return s, errors.New("it is a folder; name the .safetensors file in it")
	}
	h, err := readHeader(file)
	if err != nil {
		return s, err
	}
	matches, err := matchNames(h, model)
	if err != nil {
		return s, err
	}
	if data, ok := file.(io.ReaderAt); ok && info.Mode().IsRegular() {
		return s.reading(ctx, h, matches, io.NewSectionReader(data, h.bytes, info.Size()-h.bytes))
	}

	// A pipe cannot be read twice, and memory has no room planned for it.
	defer file.Close()
	spool, err := os.CreateTemp("", "gpubench-weights")
	if err != nil {
		return s, fmt.Errorf("cannot keep a copy of the pipe: %w; name a file instead", err)
	}
	s.file = spool
	_ = os.Remove(spool.Name()) // it lasts while it is open
	// The limit leaves room for a tied table, masks and an auxiliary head.
	size, err := io.Copy(spool, io.LimitReader(file, min(h.dataBytes+1, 4*model.Sizes.Bytes()+256<<20)))
	if err != nil {
		return s, fmt.Errorf("cannot keep a copy of the pipe: %w; name a file instead", err)
	}
	return s.reading(ctx, h, matches, io.NewSectionReader(spool, 0, size))
}

// Decode is Load for a file's contents.
func Decode(ctx context.Context, contents []byte, model *graph.Model) (Source, error) {
	file := bytes.NewReader(contents)
	h, err := readHeader(file)
	if err != nil {
		return Source{}, err
	}
	matches, err := matchNames(h, model)
	if err != nil {
		return Source{}, err
	}
	return Source{model: model}.reading(ctx, h, matches, io.NewSectionReader(file, h.bytes, int64(file.Len())))
}

// reading makes the checks that need a file's values, and has the source read those.
func (s Source) reading(ctx context.Context, h header, matches []match, data *io.SectionReader) (Source, error) {
	if data.Size() != h.dataBytes {
		return s, damaged(errors.New("it is not as long as its header says"))
	}
	for _, m := range matches {
		if err := m.checkValues(ctx, data); err != nil {
			return s, err
		}
	}
	t, ours := s.model.Transformer, h.metadata[headsKey] != ""
	if !ours && t != nil && t.Family == presets.Llama && (t.Vocabulary == llama3Vocabulary || t.RopeTheta == llama3Theta) {
		s.Notes = []string{"Llama 3.1 and 3.2 were trained with scaled rotary positions, and these are plain. " +
			"With their weights the speed is right, but the loss and the text are not those of Meta's model."}
	}
	s.fill = func(ctx context.Context, space plan.Space, values []float32) error {
		r := reader{data: data}
		for _, m := range matches {
			if m.space != space || m.absent {
				continue
			}
			if err := m.read(ctx, &r, m.in(values)); err != nil {
				return err
			}
		}
		return nil
	}
	return s, nil
}

// checkValues refuses a file whose values the model has no place for.
func (m match) checkValues(ctx context.Context, data io.ReaderAt) error {
	tied := len(m.tensors) == 2
	if !tied && (!m.absent || len(m.tensors) == 0) {
		return nil
	}
	one, other := reader{data: data}, reader{data: data}
	for first := 0; first < m.layout.Len(); first += chunkLen {
		values, err := one.chunk(ctx, m.tensors[0], first)
		if err != nil {
			return err
		}
		if m.absent && slices.ContainsFunc(values, func(v float32) bool { return v != 0 }) {
			return fmt.Errorf("its %s is not zero, and this model has no biases; set bias = true in the preset", m.name)
		}
		if tied {
			if same, err := other.chunk(ctx, m.tensors[1], first); err != nil {
				return err
			} else if !bytes.Equal(bytesOf(values), bytesOf(same)) {
				return fmt.Errorf("its %s differs from its %s, and in this model they are one; set tied = false in the preset", m.tiedName, m.name)
			}
		}
	}
	return nil
}

func (m match) read(ctx context.Context, r *reader, values []float32) error {
	for first := 0; first < len(values); first += chunkLen {
		chunk, err := r.chunk(ctx, m.tensors[0], first)
		if err != nil {
			return err
		}
		if !m.reordered() {
			copy(values[first:], chunk)
			continue
		}
		for i, place := range m.places(first, len(chunk)) {
			values[place] = chunk[i]
		}
	}
	return nil
}
