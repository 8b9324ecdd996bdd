package backend

import "gpubench-tui/engine/internal/plan"

// Lender is a Backend whose memory is the host's, so that its weights need no second copy.
type Lender interface {
	// Lend returns the start of a space itself, to read or change until the back end's next call.
	Lend(space plan.Space, words int) ([]float32, error)
}

// View returns the start of a space, to read until the back end's next call.
func View(b Backend, space plan.Space, words int) ([]float32, error) {
	if lender, ok := b.(Lender); ok {
		return lender.Lend(space, words)
	}
	values := make([]float32, words)
	return values, b.Read(space, values)
}

// Fill calls set to write the first words of a space, which must still be zero.
func Fill(b Backend, space plan.Space, words int, set func([]float32) error) error {
	if _, lends := b.(Lender); lends {
		values, err := View(b, space, words)
		if err != nil {
			return err
		}
		return set(values)
	}
	values := make([]float32, words)
	if err := set(values); err != nil {
		return err
	}
	return b.Write(space, values)
}

// Copy copies the start of a space. It takes memory of its own only if neither back end is a Lender.
func Copy(to, from Backend, space plan.Space, words int) error {
	if _, lends := to.(Lender); lends {
		return Fill(to, space, words, func(values []float32) error { return from.Read(space, values) })
	}
	values, err := View(from, space, words)
	if err != nil {
		return err
	}
	return to.Write(space, values)
}
