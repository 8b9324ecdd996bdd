package tune

import "gpubench-tui/engine/internal/backend"

const TF32Trace = tf32Trace

var RaceBudget = &raceBudget

// TakeWinners names those of the races so far, and forgets the races.
func (t *Tuner) TakeWinners() (names string) {
	for _, result := range t.races {
		names += result.winner.name
	}
	clear(t.races)
	return names
}

func (t *Tuner) CountProblems(program backend.Program) (int, error) {
	o, err := t.options(program)
	if err != nil {
		return 0, err
	}
	problems, err := o.problems(program)
	return len(problems), err
}
