// Package ops defines the coarse operations that models are made of. An op is
// plain data that holds every size it needs. Its Do is the plain loop that says
// what it computes, which the back ends' kernels are tested against.
//
// Activations are NHWC and filters OHWI. Each op's comment lists its inputs.
package ops

import (
	"unsafe"

	"gpubench-tui/engine/internal/dtype"
)

// Op is a pure function from tensors to tensors.
type Op interface {
	Signature() Signature
	// Do computes the outputs, which start zeroed. Every tensor is given as
	// float32, whatever it is stored as; Ints reads one of integers.
	Do(out, in [][]float32)
}

// Signature says how an op reads each input, and what it writes.
type Signature struct {
	In  []Kind
	Out []Output
}

// Output is one of an op's results.
type Output struct {
	Kind Kind
	Dims Dims
}

// Kind decides an operand's type in each precision. The signatures are thus
// what the lists of ops are to PyTorch's autocast.
type Kind int

// The kinds.
const (
	// Activation is stored in half precision, if the pass has one.
	Activation Kind = iota
	// Factor is an Activation or a weight that a matrix product multiplies, so TF32 rounds it too.
	Factor
	// Float is always float32: sums, statistics, biases, and all that the loss touches.
	Float
	// Integer is always int32.
	Integer
)

// Type is what an operand of this kind is stored as.
func (k Kind) Type(precision dtype.Precision) dtype.Type {
	switch k {
	case Float:
		return dtype.F32
	case Integer:
		return dtype.I32
	}
	return precision.Storage()
}

// Round returns a value as an operand of this kind holds it.
func (k Kind) Round(precision dtype.Precision, value float32) float32 {
	if k == Factor {
		return precision.RoundOperand(value)
	}
	return k.Type(precision).Round(value)
}

// signature is that of an op with one output.
func signature(out Kind, dims Dims, in ...Kind) Signature {
	return Signature{In: in, Out: []Output{{out, dims}}}
}

// Differentiable is an op that gradients flow back through.
type Differentiable interface {
	Op
	// Gradient returns the gradient of each input. It has nil for an input
	// that gets none, and may leave those out at the end.
	Gradient(Backward) []Value
}

// Value is a tensor of the graph that is being differentiated.
type Value any

// Backward is what an op's gradient is built from.
type Backward struct {
	In, Out []Value
	// Grad holds the gradient of each output, or nil for one that the loss does not depend on.
	Grad []Value
	// ApplyAll adds an op to the graph, and returns its outputs.
	ApplyAll func(op Op, in ...Value) []Value
}

// Apply adds an op with one output.
func (b Backward) Apply(op Op, in ...Value) Value { return b.ApplyAll(op, in...)[0] }

// Ints returns the same memory as integers.
func Ints(words []float32) []int32 {
	return unsafe.Slice((*int32)(unsafe.Pointer(unsafe.SliceData(words))), len(words))
}

// Words is the inverse of Ints.
func Words(ints []int32) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(ints))), len(ints))
}

// narrow rounds sums that were kept in double precision.
func narrow(out []float32, sums []float64) {
	for i, sum := range sums {
		out[i] = float32(sum)
	}
}
