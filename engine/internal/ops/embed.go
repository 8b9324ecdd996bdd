package ops

// Tokens is the size of a transformer's activation: Batch sequences of Length tokens, each with Width values.
type Tokens struct{ Batch, Length, Width int }

// Rows counts the tokens.
func (t Tokens) Rows() int { return t.Batch * t.Length }

// Shape is that of the activation, as an image of one line.
func (t Tokens) Shape() Shape { return Shape{N: t.Batch, H: 1, W: t.Length, C: t.Width} }

// Dims are those of Shape.
func (t Tokens) Dims() Dims { return t.Shape().Dims() }

// row returns the index-th of a tensor's rows.
func row(tensor []float32, index, width int) []float32 { return tensor[index*width:][:width] }

// PaddedVocabulary is the number of rows of an embedding or of a head. Tensor cores are several
// times slower on GPT-2's odd 50,257. The extra rows are zero and stay so, and no token has them.
func PaddedVocabulary(vocabulary int) int {
	const unit = 64
	return (vocabulary + unit - 1) / unit * unit
}

// Embed looks up each token's row of a table, and adds the row of its position if
// there is a table of those: tokens, step, table[, positions].
type Embed struct {
	Tokens
	Vocabulary int
	// Stride is the distance between sequences in the tokens. Each is read from the step's Position on.
	Stride    int
	Positions bool
}

// Signature implements Op.
func (op Embed) Signature() Signature {
	if op.Positions {
		return signature(Activation, op.Dims(), Integer, Integer, Float, Float)
	}
	return signature(Activation, op.Dims(), Integer, Integer, Float)
}

// Do implements Op.
func (op Embed) Do(out, in [][]float32) {
	tokens, first := Ints(in[0]), int(StepOf(in[1]).Position)
	for i := range op.Rows() {
		y, position := row(out[0], i, op.Width), first+i%op.Length
		copy(y, row(in[2], int(tokens[i/op.Length*op.Stride+position]), op.Width))
		if op.Positions {
			for c, value := range row(in[3], position, op.Width) {
				y[c] += value
			}
		}
	}
}

// Gradient implements Differentiable. Training fills the context, so to the batch the positions are one long bias.
func (op Embed) Gradient(b Backward) []Value {
	grads := make([]Value, len(b.In))
	grads[2] = b.Apply(EmbedGrad{Tokens: op.Tokens, Vocabulary: op.Vocabulary}, b.In[0], b.Grad[0])
	if op.Positions {
		grads[3] = b.Apply(BiasGrad{Shape{N: op.Batch, H: 1, W: 1, C: op.Length * op.Width}}, b.Grad[0])
	}
	return grads
}

// EmbedGrad adds each token's gradient to its row of the table's: tokens, dy[, the gradient so far].
type EmbedGrad struct {
	Tokens
	Vocabulary int
	// Onto says that there is a gradient so far, from a head that is tied to the
	// table. Only plans have it, and there it is the same memory as the output.
	Onto bool
}

// Signature implements Op.
func (op EmbedGrad) Signature() Signature {
	dims := Dims{PaddedVocabulary(op.Vocabulary), op.Width}
	if op.Onto {
		return signature(Float, dims, Integer, Activation, Float)
	}
	return signature(Float, dims, Integer, Activation)
}

// Do implements Op.
func (op EmbedGrad) Do(out, in [][]float32) {
	if op.Onto {
		copy(out[0], in[2])
	}
	for i, token := range Ints(in[0]) {
		sums := row(out[0], int(token), op.Width)
		for c, dy := range row(in[1], i, op.Width) {
			sums[c] += dy
		}
	}
}
