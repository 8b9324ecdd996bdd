// Package resident describes a dataset that lives in a device's memory, and the
// few bytes that tell the device how to make each sample of a batch from it.
package resident

import "gpubench-tui/engine/internal/data/augment"

// Store is the bytes that samples are made from.
type Store struct {
	parts [][]byte
	// Levels is set if the bytes are images at the model's size. Otherwise they are float32 values.
	Levels *augment.Levels
}

// Pick is one sample of a batch. Its layout is that of Pick in the kernels' gather.cu.
type Pick struct {
	// StartByte is where the sample lies in the store. Samples may overlap.
	StartByte int64
	// Affine is the map that an image is read through.
	Affine augment.Affine
}

// Add appends a part, without copying it, and returns where it starts.
func (s *Store) Add(part []byte) (startByte int64) {
	startByte = s.Bytes()
	s.parts = append(s.parts, part)
	return startByte
}

// Bytes is the store's size.
func (s *Store) Bytes() (total int64) {
	for _, part := range s.parts {
		total += Padded(len(part))
	}
	return total
}

// Parts yields each part with its start.
func (s *Store) Parts(yield func(startByte int64, part []byte) bool) {
	var start int64
	for _, part := range s.parts {
		if !yield(start, part) {
			return
		}
		start += Padded(len(part))
	}
}

// Padded is the room that a part takes: whole 4-byte words.
func Padded(bytes int) int64 { return (int64(bytes) + 3) &^ 3 }
