package tune

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/internal/nvlib"
)

// Choice says which kernels and libraries compute a program, as backend.Chooser describes.
func (t *Tuner) Choice(program backend.Program) (backend.Choice, error) {
	choice := backend.Choice{Precision: program.Precision}
	o, err := t.options(program)
	if err != nil {
		return choice, err
	}
	choice.KernelProblem = describeDropped(o.Dropped)
	for _, l := range o.libraries {
		if errors.Is(l.unusable, nvlib.ErrNotFound) {
			choice.CuDNNMissing = choice.CuDNNMissing || l.name == cuDNN
			choice.CuBLASLtMissing = choice.CuBLASLtMissing || l.name != cuDNN
		} else if l.unusable != nil {
			choice.LibraryProblem = cmp.Or(choice.LibraryProblem, l.unusable.Error())
		}
	}
	usable := o.usableLibraries()
	if len(usable) == 0 {
		if o.use == backend.RequireLibraries {
			return choice, cannotRequire(o.libraries[0].unusable.Error())
		}
		return choice, nil
	}

	problems, err := o.problems(program)
	problems = slices.DeleteFunc(problems, func(p *problem) bool { return len(p.libraries) == 0 })
	answered := len(problems) == 0
	for _, p := range problems {
		result, run := t.race(p.key)
		answered = answered || !run || result.winner != nil
		switch {
		case !run: // any library may win
			for _, l := range p.libraries {
				noteLibrary(&choice, l)
			}
			choice.Precision = o.libraryPrecision
		case o.takes(result):
			noteLibrary(&choice, result.winner.library)
			if result.rounds {
				choice.Precision = o.libraryPrecision
			}
		}
	}
	for _, l := range usable {
		choice.LibraryProblem = cmp.Or(choice.LibraryProblem, t.describeFailures(l, problems))
	}
	if !answered && o.use == backend.RequireLibraries {
		return choice, cannotRequire(choice.LibraryProblem)
	}
	return choice, err
}

func noteLibrary(choice *backend.Choice, l *library) {
	if l.name == cuDNN {
		choice.CuDNN = l.version
	} else {
		choice.CuBLASLt = l.version
	}
}

func cannotRequire(causeAndRemedy string) error {
	return fmt.Errorf("cannot use --kernels cudnn: %s, or leave the flag out", causeAndRemedy)
}

// describeFailures is empty unless a library failed on some problems, or declined them all.
func (t *Tuner) describeFailures(l *library, problems []*problem) string {
	var (
		first                   error
		posed, failed, declined int
	)
	for _, p := range problems {
		if !slices.Contains(p.libraries, l) {
			continue
		}
		posed++
		result, _ := t.race(p.key)
		if answer := result.answers[l.name]; errors.Is(answer, errDeclined) {
			declined++
		} else if answer != nil {
			first, failed = cmp.Or(first, answer), failed+1
		}
	}
	if declined == posed {
		first, failed = errDeclined, declined
	}
	if failed == 0 {
		return ""
	}
	return fmt.Sprintf("%s %s failed on %d of %d %s: %v; %s", l.name, l.version, failed, posed, l.noun, first, l.repair)
}

// describeDropped names the first few dropped kernels, each with its reason.
func describeDropped(dropped kernels.Dropped) string {
	const most = 3
	var each []string
	for kernel, reason := range dropped {
		each = append(each, cmp.Or(kernel.Name, kernel.Module)+" "+reason)
	}
	slices.Sort(each)
	if len(each) > most {
		each = append(each[:most], fmt.Sprintf("and %d more", len(each)-most))
	}
	return strings.Join(each, ", ")
}
