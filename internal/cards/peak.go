package cards

import (
	"regexp"
	"strings"
)

// Peak is the most that cards can compute at one precision, on dense matrices.
type Peak struct {
	FLOPsPerSecond float64
	// Derived marks a rate that was worked out from multiprocessors and clock, since none is published.
	Derived bool
}

// Peaks returns the summed peak of some cards at each precision for which every card's is known.
func Peaks(cards ...Card) map[string]Peak {
	peaks := map[string]Peak{}
	if len(cards) == 0 {
		return peaks
	}
	for _, precision := range Oldest(cards).Precisions() {
		var sum Peak
		known := true
		for _, card := range cards {
			rate := card.model().rate(precision)
			known = known && rate.value > 0
			sum = Peak{sum.FLOPsPerSecond + 1e12*rate.value, sum.Derived || rate.source == derived}
		}
		if known {
			peaks[precision] = sum
		}
	}
	return peaks
}

func (m model) rate(precision string) figure {
	switch precision {
	case "fp32":
		return m.fp32
	case "tf32":
		return m.tf32
	}
	return m.half
}

// model returns the figures of a card. A MIG slice, named as in "NVIDIA H200 MIG 1g.18gb",
// has its multiprocessors' share of the whole card's.
func (c Card) model() model {
	m, listed := models[c.family()]
	if !listed || m.compute != c.Compute {
		return c.derive(c.family())
	}
	if c.Multiprocessors != m.multiprocessors {
		share := float64(c.Multiprocessors) / float64(m.multiprocessors)
		for _, rate := range []*figure{&m.fp32, &m.tf32, &m.half} {
			*rate = figure{share * rate.value, derived}
		}
	}
	return m
}

// family is the name that the table has for the whole card.
func (c Card) family() string {
	name, _, _ := strings.Cut(strings.TrimPrefix(c.Name, "NVIDIA "), " MIG ")
	return name
}

// The cards that do not have their architecture's rates.
var (
	halfRate      = regexp.MustCompile(`^(GeForce .*|A10G|L40)$`)
	noTensorCores = regexp.MustCompile(`^(GeForce (GTX 16|MX)|(Quadro )?T\d{3,4}\b)`) // small Turing chips
	cutDown       = regexp.MustCompile(`^H20\b`)                                      // far below Hopper's rate
)

// derive works out the figures of a card that is not listed. They are 0 where that cannot be done.
func (c Card) derive(name string) model {
	a := architectures[c.Compute]
	tensorShare := a.tensorClock
	switch {
	case cutDown.MatchString(name):
		return model{}
	case noTensorCores.MatchString(name):
		tensorShare = 0
	case a.halvedOnGeForce && halfRate.MatchString(name):
		tensorShare /= 2
	}
	teraCycles := float64(c.Multiprocessors) * float64(c.ClockMHz) / 1e6
	return model{
		fp32: figure{teraCycles * a.fp32, derived},
		tf32: figure{teraCycles * a.tf32 * tensorShare, derived},
		half: figure{teraCycles * a.half * tensorShare, derived},
	}
}
