package result

import (
	"cmp"
	"math"
	"slices"

	"gpubench-tui/engine"
	"gpubench-tui/internal/number"
)

// CheckMode is the config's mode in the record of a check.
const CheckMode = "check"

// CheckStatus is the outcome of one item of a check.
type CheckStatus string

// The statuses.
const (
	OK   CheckStatus = "ok"
	Warn CheckStatus = "warn"
	Fail CheckStatus = "fail"
	// Measured has nothing sound to be held against.
	Measured CheckStatus = "measured"
	Skipped  CheckStatus = "skipped"
)

// The Why of an item that is still to come, or that a stop came before, and that of a product which the card does not have.
const (
	NotReached      = "The check did not get this far."
	NoSuchPrecision = "This card does not compute in that precision."
)

// Check is one item of a machine's check.
type Check struct {
	Name string `json:"name"`
	// GPU is as nvidia-smi numbers it. It is nil for the host's items, and those of all the GPUs together.
	GPU *int `json:"gpu"`
	// Value and Expected are in Unit, and Basis says where Expected comes from.
	Value    *float64    `json:"value"`
	Unit     string      `json:"unit"`
	Expected *float64    `json:"expected"`
	Basis    string      `json:"basis"`
	Status   CheckStatus `json:"status"`
	Why      string      `json:"why"`
	Next     string      `json:"next"`
	// Method is set where there are several. Only values of one method can be compared.
	Method string `json:"method,omitzero"`
	// Size is the side of the matrices of cuBLASLt's product, or the bytes of a copy or a sum.
	Size int `json:"size,omitzero"`
}

// Checked says whether the run is a check of its machine, and so has no steps or speed.
func (r *Run) Checked() bool { return r.Config.Mode == CheckMode }

// HasPassed says whether the run is a check that passed.
func (r *Run) HasPassed() bool { return r.Passed != nil && *r.Passed }

// SetChecks gives a run its items. It has passed only if it came to its end, and none failed.
func (r *Run) SetChecks(checks []Check) {
	r.Checks = checks
	r.Passed = new(r.Status == engine.Finished && len(checks) > 0 && !slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Fail }))
}

// causes lists the items that can explain others, the likeliest cause first.
var causes = []string{"cuda", "memory-integrity", "ecc", "tenants", "power-limit", "pcie-link", "expected", "sustained", "spread", "cpu-cores"}

// Problems returns the items that failed and then those that warn, each with the likeliest cause first.
func (r *Run) Problems() []Check {
	rank := func(c Check) int {
		if i := slices.Index(causes, c.Name); i >= 0 {
			return i
		}
		return len(causes)
	}
	problems := slices.DeleteFunc(slices.Clone(r.Checks), func(c Check) bool { return c.Status != Fail && c.Status != Warn })
	slices.SortStableFunc(problems, func(a, b Check) int { return cmp.Or(cmp.Compare(a.Status, b.Status), rank(a)-rank(b)) })
	return problems
}

// TeraFLOPs is the sum of each checked GPU's best rate or, on a machine with none, the CPU's. It is NaN
// unless every GPU has its rate in half precision, or in fp32 where it has no other. Method is empty if they differ in it.
func (r *Run) TeraFLOPs() (sum float64, method string) {
	best := map[int]Check{}
	cpu := math.NaN()
	for _, c := range r.Checks {
		switch {
		case c.Name == "cpu-matmul":
			cpu = number.Value(c.Value) / 1000
		case c.GPU != nil && (c.Name == "matmul-half" && c.Why != NoSuchPrecision || c.Name == "matmul-fp32" && best[*c.GPU].Name == ""):
			best[*c.GPU] = c
		}
	}
	if len(best) == 0 {
		return cpu, "CPU"
	}
	methods := map[string]bool{}
	for _, c := range best {
		sum, method, methods[c.Method] = sum+number.Value(c.Value), c.Method, true
	}
	if len(methods) > 1 {
		method = ""
	}
	return sum, method
}
