package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/lib/cudnn"
	"gpubench-tui/internal/nvlib"
)

// Which of a program's convolutions are left to cuDNN.

// tf32Major is the compute capability of Ampere, the first with TF32.
const tf32Major = 8

// tuner is a device's cuDNN, and what its trials have shown. They hold for the
// whole process, so that repeats and probes run the same kernels.
type tuner struct {
	starting sync.Mutex
	handle   *cudnn.Handle
	unusable error
	outcomes sync.Map // from problem to outcome
}

// policy is what a program asks for, as far as the device can give it.
type policy struct {
	handle   *cudnn.Handle // nil for the built-in kernels alone
	unusable error         // why that is nil, if cuDNN was wanted
	insist   bool          // on cuDNN, even where it is slower
	tf32     bool
}

// policy starts cuDNN if a program is the first to want it, and then must not be called on the device's thread.
func (d *Device) policy(asked backend.Convolutions) (policy, error) {
	if asked.Precision == "tf32" && d.properties.Major < tf32Major {
		return policy{}, fmt.Errorf("--precision tf32 needs compute capability 8.0 (Ampere) or newer, and %s has %d.%d; "+
			"use --precision fp32", d.Info().Name, d.properties.Major, d.properties.Minor)
	}
	if asked.Kernels == "" || asked.Kernels == "builtin" {
		return policy{}, nil
	}
	t := &d.tuner
	t.starting.Lock()
	defer t.starting.Unlock()
	if t.handle == nil && t.unusable == nil {
		if err := d.do(d.startCuDNN); err != nil {
			return policy{}, err
		}
	}
	p := policy{
		handle: t.handle, unusable: t.unusable, insist: asked.Kernels == "cudnn" || asked.Precision == "tf32",
		tf32: asked.Precision != "fp32" && d.properties.Major >= tf32Major,
	}
	if p.insist && p.unusable != nil {
		return policy{}, cannotInsist(asked, p.unusable.Error())
	}
	return p, nil
}

func (d *Device) startCuDNN() error {
	d.tuner.handle, d.tuner.unusable = cudnn.Open(d.properties)
	return nil
}

func cannotInsist(asked backend.Convolutions, causeAndRemedy string) error {
	flag := "--kernels cudnn"
	if asked.Kernels != "cudnn" {
		flag = "--precision tf32"
	}
	return fmt.Errorf("cannot use %s: %s, or leave the flag out", flag, causeAndRemedy)
}

// problems lists a program's convolutions, equal ones once, those of its first pass first.
func (p policy) problems(program backend.Program) ([]problem, error) {
	if p.handle == nil {
		return nil, nil
	}
	var problems []problem
	seen := make(map[problem]bool)
	for _, key := range program.Passes {
		lowered, err := program.Plan(key)
		if err != nil {
			return nil, err
		}
		for _, n := range fuse(lowered) {
			if posed, ok := p.problemOf(n); ok && !seen[posed] {
				problems, seen[posed] = append(problems, posed), true
			}
		}
	}
	return problems, nil
}

func (t *tuner) outcome(p problem) (o outcome, tried bool) {
	stored, tried := t.outcomes.Load(p)
	o, _ = stored.(outcome)
	return o, tried
}

func (p policy) takes(o outcome) bool { return o.algorithm != nil && (o.faster || p.insist) }

// Choice implements backend.Chooser.
func (d *Device) Choice(program backend.Program) (backend.Choice, error) {
	choice := backend.Builtin()
	p, err := d.policy(program.Convolutions)
	if err != nil {
		return choice, err
	}
	if choice.CuDNNMissing = errors.Is(p.unusable, nvlib.ErrNotFound); p.unusable != nil && !choice.CuDNNMissing {
		choice.CuDNNProblem = p.unusable.Error()
	}
	problems, err := p.problems(program)
	var (
		failure          error
		failed, answered int
	)
	for _, posed := range problems {
		o, tried := d.tuner.outcome(posed)
		if !tried || p.takes(o) {
			choice.Kernels, choice.CuDNN = "cudnn", p.handle.Version
			if !tried && p.tf32 || o.rounds {
				choice.Precision = "tf32"
			}
		}
		if !tried || o.algorithm != nil {
			answered++
		} else if o.failure != nil {
			failure, failed = cmp.Or(failure, o.failure), failed+1
		}
	}
	if answered == 0 && failure == nil && len(problems) > 0 {
		failure, failed = errors.New("it offers no algorithm"), len(problems)
	}
	if failure != nil {
		choice.CuDNNProblem = fmt.Sprintf("cuDNN %s failed on %d of %d convolutions: %v; %s",
			p.handle.Version, failed, len(problems), failure, nvlib.RepairCuDNN)
		if p.insist && answered == 0 {
			return choice, cannotInsist(program.Convolutions, choice.CuDNNProblem)
		}
	}
	return choice, err
}
