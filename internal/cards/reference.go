package cards

import (
	"regexp"
	"strings"
)

// A Reference is a figure to hold a measurement against. Its Value is 0 if there is none.
type Reference struct {
	Value float64
	// Basis says where it comes from: in a few words and then, after a colon, in full.
	Basis string
	// HealthyShare is the least part of it that a healthy card is known to reach.
	HealthyShare float64
}

// The shares come from other tools' pass marks and users' reports. docs/tested.md says how far they have been tried.
const (
	// DCGM passes at 75% of a measured reference.
	measuredShare = 0.75
	// A square product runs at 72% of the best shape's rate on an L4.
	bestShapeShare = 0.6
	// DCGM's references for memory are down to 65% of the datasheet's, and it passes at 75% of them.
	datasheetShare = 0.5
	// Azure's health checks pass at 74% of a measured link, or more.
	linkShare = 0.7
)

// laptopName leaves out the "Max-Q Workstation Edition", which is a card for a slot.
var laptopName = regexp.MustCompile(`Laptop|Max-Q Design|GeForce MX`)

// Laptop says whether the maker of the computer chooses the card's power, cooling and link.
func (c Card) Laptop() bool { return laptopName.MatchString(c.Name) }

// Consumer says whether it is a GeForce or a laptop's card. Their top clocks are far above any that they run at.
func (c Card) Consumer() bool { return c.Laptop() || strings.Contains(c.Name, "GeForce") }

// BoostMHz is the clock at which the card has its fp32 peak, or 0 if that is not known.
// NVML's top clock is far above it on a GeForce card, which never runs there.
func (c Card) BoostMHz(fp32 Peak) float64 {
	if perCycle := float64(c.Multiprocessors) * architectures[c.Compute].fp32; perCycle > 0 {
		return fp32.FLOPsPerSecond / perCycle / 1e6
	}
	return 0
}

// Sliced says whether it is a MIG instance.
func (c Card) Sliced() bool { return strings.Contains(c.Name, " MIG ") }

// whole returns the table's figures if the card is listed, and is not a slice of one.
func (c Card) whole() (m model, listed bool) {
	m, listed = models[strings.TrimPrefix(c.Name, "NVIDIA ")]
	return m, listed && m.compute == c.Compute && m.multiprocessors == c.Multiprocessors
}

// LibraryProduct is the published FLOPs a second of cuBLAS's large half-precision product.
func (c Card) LibraryProduct() Reference {
	switch m, listed := c.whole(); {
	case !listed || m.product.value == 0:
		return Reference{}
	case m.product.source == bestShapes || m.product.source == mlEngineering:
		return Reference{1e12 * m.product.value, "a published best shape: " + string(m.product.source), bestShapeShare}
	default:
		return Reference{1e12 * m.product.value, "a published product: " + string(m.product.source), measuredShare}
	}
}

// MultiplyLoop is the FLOPs a second of multiplications in registers, at a clock.
func (c Card) MultiplyLoop(precision string, clockMHz float64) Reference {
	c.ClockMHz = int(clockMHz)
	a, rate := architectures[c.Compute], 1e12*c.derive(c.family()).rate(precision).value
	basis := "derived from its clock: multiprocessors times clock"
	if precision != "fp32" && rate > 0 {
		if rate *= a.mmaShare / a.tensorClock; a.mmaShare < 1 {
			basis += ", for mma.sync"
		}
	}
	return Reference{rate, basis, measuredShare}
}

// Bandwidth is that of the card's memory, in bytes a second. The driver's figure, from its clock and bus, serves for a card that is not listed.
func (c Card) Bandwidth(driversBytesPerSecond float64) Reference {
	if m, listed := c.whole(); listed {
		return Reference{1e9 * m.bandwidth.value, "the datasheet: " + string(m.bandwidth.source), datasheetShare}
	}
	return Reference{driversBytesPerSecond, "derived from its bus: the memory's clock times its width", datasheetShare}
}

// CardLanes is the width of the PCIe link of every card in the table.
const CardLanes = 16

// LinkGeneration is that of the card's own PCIe link, or 0 if it is not listed.
func (c Card) LinkGeneration() int { return models[c.family()].pcie }

// links has the GB/s of sixteen lanes, one way: as measured with pinned memory, and at most.
var links = map[int]struct {
	measured figure
	nominal  float64
}{
	1: {nominal: 4},
	2: {nominal: 8},
	3: {figure{12.2, "github.com/mpicbg-scicomp/gearshifft, pull request 82"}, 15.8},
	4: {figure{26, "github.com/NVIDIA/nvbandwidth"}, 31.5},
	5: {figure{55.4, mlEngineering}, 63},
	6: {nominal: 128},
}

// LinkRate is the bytes a second of copies over a PCIe link, and the most that the link could carry.
func LinkRate(generation, lanes int) (usual Reference, nominal float64) {
	link, share := links[generation], 1e9*float64(lanes)/CardLanes
	return Reference{share * link.measured.value, "published for its link: " + string(link.measured.source), linkShare}, share * link.nominal
}
