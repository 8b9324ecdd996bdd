package plan

import (
	"testing"

	"pgregory.net/rapid"

	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
)

// A plan is run on an arena that records who wrote each byte: every read must find its own tensor.
func TestPlaceNeverOverwritesALiveTensor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, tensors := &Plan{}, []*Tensor{{Space: Input, Dims: ops.Dims{1}}}
		for range rapid.IntRange(1, 30).Draw(t, "calls") {
			call := Call{In: rapid.SliceOfN(rapid.SampledFrom(tensors), 1, 3).Draw(t, "in"), InPlace: rapid.Bool().Draw(t, "in place")}
			for _, size := range rapid.SliceOfN(rapid.IntRange(1, 100), 1, 2).Draw(t, "out") {
				call.Out = append(call.Out, New(rapid.SampledFrom([]dtype.Type{dtype.F32, dtype.BF16}).Draw(t, "type"), size))
			}
			p.Calls, tensors = append(p.Calls, call), append(tensors, call.Out...)
		}
		p.Place()

		arena := make([]*Tensor, p.Sizes[Arena])
		check := func(tensor *Tensor) {
			for i := 0; tensor.Space == Arena && i < tensor.Bytes(); i++ {
				if arena[tensor.Offset+i] != tensor || tensor.Offset%Alignment != 0 {
					t.Fatalf("%+v was overwritten or is misaligned", *tensor)
				}
			}
		}
		for _, call := range p.Calls {
			for _, in := range call.In {
				check(in)
			}
			for _, out := range call.Out {
				for i := range out.Bytes() {
					arena[out.Offset+i] = out
				}
			}
			for _, tensor := range append(call.Out[:len(call.Out):len(call.Out)], call.In...) {
				if !call.InPlace || tensor != call.In[0] {
					check(tensor)
				}
			}
		}
	})
}

func TestAChainReusesMemory(t *testing.T) {
	for inPlace, want := range map[bool]int{false: 2 * 256, true: 256} {
		p, x := &Plan{}, &Tensor{Space: Input, Dims: ops.Dims{64}}
		for range 10 {
			y := Scratch(64)
			p.Calls, x = append(p.Calls, Call{In: []*Tensor{x}, Out: []*Tensor{y}, InPlace: inPlace}), y
		}
		if p.Place(); p.Sizes[Arena] != want {
			t.Errorf("in place %v: the arena is %d, want %d", inPlace, p.Sizes[Arena], want)
		}
	}
}

func TestAViewKeepsItsTensorAliveAndMovesWithIt(t *testing.T) {
	whole, between, large := Scratch(64), Scratch(64), Scratch(128)
	first, second := whole.Rows(0, 4, 8), whole.Rows(4, 4, 8)
	p := &Plan{Calls: []Call{{Out: []*Tensor{first, large}}, {In: []*Tensor{large}, Out: []*Tensor{between}}, {In: []*Tensor{second}}}}
	p.Place()
	if whole.Offset == 0 || whole.Offset == between.Offset || first.Offset != whole.Offset || second.Offset != whole.Offset+4*8*WordBytes {
		t.Errorf("the tensor is at %d, its views at %d and %d, and another at %d", whole.Offset, first.Offset, second.Offset, between.Offset)
	}
}
