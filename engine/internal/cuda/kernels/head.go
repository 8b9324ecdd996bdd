package kernels

import (
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
)

// These are what ops.HeadLoss is made of, with the products of a dense layer.
type (
	// TokenLoss scores some tokens: logits, labels, step, loss scale. Its last output is each token's
	// loss and whether it was guessed. With Grads, the gradient of the logits comes before that.
	TokenLoss struct {
		Rows, Vocabulary int
		Grads            bool
	}
	// SumScores gives the outputs of ops.Loss: the scores of all the tokens, step.
	SumScores struct{ Rows int }
	// FilterGradOnto adds to a filter gradient: x, dy, the gradient so far, which is the output too.
	FilterGradOnto struct{ ops.Geometry }
)

func init() {
	register(tokenLoss)
	register(func(_ Target, c *Call, op SumScores) []Launch {
		return []Launch{sumScores(c.Out[0], c.Out[1], c.In[0], c.In[1], op.Rows)}
	})
	register(filterGradOnto)
}

func tokenLoss(_ Target, c *Call, op TokenLoss) []Launch {
	const mostThreads, leastThreadPacks = 1024, 4
	c.InPlace = op.Grads
	out, padded := operands(c.Out), ops.PaddedVocabulary(op.Vocabulary)
	gradient := out.next(op.Grads)
	l := newLaunch(typed("head", "token_loss", c.In[0].Type), op.Rows, append(Tensors{out[0], gradient}, c.In...),
		struct{ vocabulary, padded uint32 }{uint32(op.Vocabulary), uint32(padded)})
	l.Threads = warpThreads
	for l.Threads < mostThreads && 2*l.Threads*leastThreadPacks <= packsOf(c.In[0].Type, padded).count {
		l.Threads *= 2
	}
	return []Launch{l}
}

func filterGradOnto(t Target, c *Call, op FilterGradOnto) []Launch {
	sum, term := c.Out[0], c.NewScratch(dtype.F32, c.Out[0].Dims...)
	alone := c.With(c.In[:2], Tensors{term})
	launches := convFilterGrad(t, alone, ops.ConvFilterGrad(op))
	if launches == nil {
		return nil
	}
	c.Scratch = append(c.Scratch, alone.Scratch...)
	return append(launches, add(c.With(Tensors{sum}, c.Out), term, nil, false)...)
}
