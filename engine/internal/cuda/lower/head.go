package lower

import (
	"cmp"
	"slices"

	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

const (
	// Each piece reads and writes the whole gradient of the weights. With this much of logits, that is little beside its products.
	pieceBytes = 512 << 20
	// A piece is whole tiles, and starts where the libraries' alignment holds.
	pieceUnit = 128
)

// cutHead replaces a plan's HeadLoss, if it has one, with its pieces. Unless their size is given, it chooses that.
func cutHead(calls []plan.Call, tokens int) []plan.Call {
	for i, call := range calls {
		if op, ok := call.Op.(ops.HeadLoss); ok {
			return slices.Replace(calls, i, i+1, headInPieces(call, op, cmp.Or(tokens, pieceTokens(op, call.In[0].Type)))...)
		}
	}
	return calls
}

// pieceTokens cuts a batch into pieces of about one size.
func pieceTokens(op ops.HeadLoss, element dtype.Type) int {
	most := max(pieceBytes/(ops.PaddedVocabulary(op.Vocabulary)*element.Bytes()*pieceUnit), 1)
	units := (op.Rows() + pieceUnit - 1) / pieceUnit
	pieces := (units + most - 1) / most
	return (units + pieces - 1) / pieces * pieceUnit
}

// headInPieces returns the calls that do a HeadLoss so many tokens at a time: a dense layer and its gradients, around a loss.
func headInPieces(head plan.Call, op ops.HeadLoss, tokens int) (calls []plan.Call) {
	call := func(op any, out kernels.Tensors, in ...*plan.Tensor) {
		calls = append(calls, plan.Call{Layer: head.Layer, Op: op, In: in, Out: out})
	}
	weights, step, scaler := head.In[1], head.In[3], head.In[4]
	padded, scores := ops.PaddedVocabulary(op.Vocabulary), plan.New(dtype.F32, op.Rows(), 2)
	for first := 0; first < op.Rows(); first += tokens {
		rows := min(tokens, op.Rows()-first)
		dense := ops.Square(1, 1, 0).Slide(ops.Shape{N: rows, H: 1, W: 1, C: op.Width}, padded)
		x, logits := head.In[0].Rows(first, rows, op.Width), plan.New(head.In[0].Type, rows, padded)
		call(ops.Conv{Geometry: dense}, kernels.Tensors{logits}, x, weights)

		scored, dLogits := kernels.Tensors{scores.Rows(first, rows, 2)}, plan.New(logits.Type, rows, padded)
		if op.Grads {
			scored = kernels.Tensors{dLogits, scored[0]}
		}
		call(kernels.TokenLoss{Rows: rows, Vocabulary: op.Vocabulary, Grads: op.Grads}, scored, logits, head.In[2].Rows(first, rows, 1), step, scaler)
		if !op.Grads {
			continue
		}
		if dWeights := head.Out[3]; first == 0 {
			call(ops.ConvFilterGrad{Geometry: dense}, kernels.Tensors{dWeights}, x, dLogits)
		} else {
			call(kernels.FilterGradOnto{Geometry: dense}, kernels.Tensors{dWeights}, x, dLogits, dWeights)
		}
		call(ops.ConvInputGrad{Geometry: dense}, kernels.Tensors{head.Out[2].Rows(first, rows, op.Width)}, dLogits, weights)
	}
	call(kernels.SumScores{Rows: op.Rows()}, head.Out[:2:2], scores, step)
	return calls
}
