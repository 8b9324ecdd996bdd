package ops

// Concat joins its inputs along the channels: one input for each of Channels.
type Concat struct {
	Out      Shape
	Channels []int
}

// Len implements Op.
func (op Concat) Len() int { return op.Out.Len() }

// Do implements Op.
func (op Concat) Do(y []float32, in ...[]float32) {
	for pixel := range op.Out.Pixels() {
		for i, channels := range op.Channels {
			y = y[copy(y, in[i][pixel*channels:][:channels]):]
		}
	}
}

// Slice takes a run of channels, as the gradient of Concat does: x.
type Slice struct {
	In              Shape
	First, Channels int
}

// Len implements Op.
func (op Slice) Len() int { return op.In.Pixels() * op.Channels }

// Do implements Op.
func (op Slice) Do(y []float32, in ...[]float32) {
	for pixel := range op.In.Pixels() {
		copy(y[pixel*op.Channels:][:op.Channels], in[0][pixel*op.In.C+op.First:])
	}
}
