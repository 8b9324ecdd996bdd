package check

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/cards"
	"gpubench-tui/internal/doctor"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/monitor"
)

// The items, in the order in which they are listed.
var (
	gpuItems = strings.Fields(`cuda matmul-fp32 matmul-tf32 matmul-half memory-bandwidth upload download
		memory-integrity sustained power-limit pcie-link ecc tenants`)
	hostItems = strings.Fields("expected disk-space cpu-cores cpu-matmul ram-bandwidth disk-read shm jpeg")
)

var units = map[string]string{
	"matmul-fp32": "TFLOP/s", "matmul-tf32": "TFLOP/s", "matmul-half": "TFLOP/s", "sustained": "TFLOP/s",
	"memory-bandwidth": "GB/s", "upload": "GB/s", "download": "GB/s", "peer-copy": "GB/s", "all-reduce": "GB/s", "ram-bandwidth": "GB/s",
	"memory-integrity": "bytes", "disk-space": "bytes", "shm": "bytes",
	"power-limit": "W", "pcie-link": "lanes", "ecc": "errors", "tenants": "processes", "spread": "%",
	"expected": "GPUs", "cpu-cores": "cores", "cpu-matmul": "GFLOP/s", "disk-read": "MB/s", "jpeg": "images/s",
}

const (
	tera, giga, mega = 1e12, 1e9, 1e6
	giveItBack       = "Return the machine, with this report."
)

// listItems enters every item as not reached, and then those that take no time.
func (c *checker) listItems(all []*gpu, machine monitor.Machine, devices []engine.Device) {
	pending := result.Check{Status: result.Skipped, Why: result.NotReached}
	if problem, remedy := doctor.DriverFault(machine, c.before, devices); problem != "" && len(all) == 0 && c.Device != "cpu" {
		c.set(nil, "cuda", result.Check{Status: result.Fail, Why: sentence(problem), Next: sentence(remedy)})
	}
	for _, g := range c.gpus {
		for _, name := range gpuItems {
			c.set(g, name, pending)
		}
		if len(c.gpus) > 1 {
			c.set(g, "peer-copy", pending)
		}
		c.set(g, "tenants", g.tenants(nil))
		c.set(g, "power-limit", g.powerLimit(nil))
		c.set(g, "ecc", ecc(g.health))
		c.update(func(p *Progress) { p.GPUs = append(p.GPUs, g.before.UUID) })
	}
	if len(c.gpus) > 1 {
		c.set(nil, "all-reduce", pending)
		c.set(nil, "spread", pending)
	}
	for _, name := range hostItems {
		c.set(nil, name, pending)
	}
	c.set(nil, "expected", expected(c.Expect, all))
	c.set(nil, "shm", sharedMemory(machine.Cores, len(c.gpus)))
}

func skipped(why string) result.Check {
	return result.Check{Status: result.Skipped, Why: sentence(why)}
}

// unfinished is an item that the time ran out for. It may hide a fault, so a check with one does not pass.
var unfinished = result.Check{Status: result.Skipped, Why: "It was not done in time.", Next: "Give the check a longer `--duration`."}

// sentence begins text with a capital and ends it with a full stop.
func sentence(words string) string {
	if words == "" {
		return ""
	}
	if first, _, _ := strings.Cut(words, " "); first == strings.ToLower(first) && !strings.Contains(first, ":") {
		words = strings.ToUpper(words[:1]) + words[1:]
	}
	return strings.TrimSuffix(words, ".") + "."
}

// ofError is the item of a probe that gave no figure. Only a GPU's own failure fails it.
func ofError(err error) result.Check {
	cause, remedy, _ := strings.Cut(err.Error(), "; ")
	switch {
	case errors.Is(err, context.Canceled):
		return result.Check{Status: result.Skipped, Why: result.NotReached}
	case errors.Is(err, context.DeadlineExceeded):
		return unfinished
	case errors.Is(err, engine.ErrUnavailable):
		return result.Check{Status: result.Skipped, Why: sentence(cause), Next: sentence(remedy)}
	}
	return result.Check{Status: result.Fail, Why: sentence(cause), Next: giveItBack}
}

// speed holds a rate against a reference, if there is one. What names the rate in a sentence.
func speed(what string, m engine.Measurement, unit float64, reference cards.Reference, next string) result.Check {
	item := result.Check{Value: number.Of(m.PerSecond / unit), Size: m.Size, Status: result.Measured, Why: sentence(what)}
	if reference.Value <= 0 {
		return item
	}
	item.Expected, item.Basis, item.Status = new(reference.Value/unit), reference.Basis, result.OK
	if share := m.PerSecond / reference.Value; share < reference.HealthyShare {
		item.Status, item.Next = result.Warn, next
		item.Why = sentence(fmt.Sprintf("%s reached %s of what is expected, and a healthy card reaches at least %s",
			what, text.Percent(share, 0), text.Percent(reference.HealthyShare, 0)))
	}
	return item
}
