package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/cards"
	"gpubench-tui/internal/result"
	"gpubench-tui/monitor"
)

var (
	a100    = cards.Card{Name: "NVIDIA A100-SXM4-80GB", Compute: 80, Multiprocessors: 108}
	h100    = cards.Card{Name: "NVIDIA H100 80GB HBM3", Compute: 90, Multiprocessors: 132}
	laptop  = cards.Card{Name: "NVIDIA GeForce RTX 4090 Laptop GPU", Compute: 89, Multiprocessors: 76}
	rtx4090 = cards.Card{Name: "NVIDIA GeForce RTX 4090", Compute: 89, Multiprocessors: 128}
	other   = cards.Card{Name: "NVIDIA GeForce RTX 4060", Compute: 89, Multiprocessors: 24}
)

func want(t *testing.T, name string, item result.Check, status result.CheckStatus) {
	t.Helper()
	if item.Status != status || (status == result.Warn || status == result.Fail) && (item.Why == "" || item.Next == "") {
		t.Errorf("%s: want %s, got %+v", name, status, item)
	}
}

func TestPowerLimit(t *testing.T) {
	limit := func(card cards.Card, watts, usual *float64) result.Check {
		return (&gpu{card: card, before: monitor.GPU{PowerLimitWatts: watts, DefaultPowerLimitWatts: usual}}).powerLimit(nil)
	}
	want(t, "90%", limit(a100, new(360.0), new(400.0)), result.OK)
	want(t, "just under", limit(a100, new(359.0), new(400.0)), result.Fail)
	want(t, "a laptop on its battery", limit(laptop, new(45.0), new(115.0)), result.Warn)
	want(t, "no laptop's", limit(cards.Card{Name: "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition"}, new(250.0), new(300.0)), result.Fail)
	want(t, "an older laptop's", limit(cards.Card{Name: "GeForce RTX 2070 with Max-Q Design"}, new(45.0), new(80.0)), result.Warn)
	want(t, "no default", limit(a100, new(100.0), nil), result.Measured)
	want(t, "no reading", limit(a100, nil, new(400.0)), result.Skipped)
}

func TestPCIeLink(t *testing.T) {
	for name, c := range map[string]struct {
		card       cards.Card
		seen, most monitor.Link
		copies     float64
		status     result.CheckStatus
	}{
		"its own":                       {a100, link(4, 16), link(4, 16), 25e9, result.OK},
		"an older host":                 {a100, link(3, 16), link(3, 16), 12e9, result.Warn},
		"x8":                            {a100, link(4, 8), link(4, 8), 12e9, result.Warn},
		"x4, which the host caps it to": {a100, link(4, 4), link(4, 4), 6e9, result.Fail},
		"stuck at an idle link's rate":  {a100, link(1, 16), link(4, 16), 3e9, result.Fail},
		"a card with eight lanes":       {other, link(4, 8), link(4, 8), 12e9, result.OK},
		"an unlisted card on a riser":   {other, link(4, 1), link(4, 8), 1e9, result.Fail},
		"the same, capped":              {other, link(4, 4), link(4, 4), 6e9, result.Warn},
		"a laptop that saves power":     {laptop, link(1, 8), link(4, 8), 1e9, result.Warn},
		"a link that is not the way":    {other, link(4, 1), link(4, 1), 400e9, result.Skipped},
		"a link that is made up":        {a100, link(4, 4), link(4, 4), 12e9, result.Skipped},
		"no reading":                    {a100, link(0, 0), link(4, 16), 25e9, result.Skipped},
	} {
		g := &gpu{card: c.card, link: c.seen, health: monitor.Health{MaxLink: c.most}, copiesPerSecond: c.copies}
		want(t, name, g.pcieLink(g.health), c.status)
	}
}

func link(generation, lanes int) monitor.Link {
	return monitor.Link{Generation: generation, Lanes: lanes}
}

func TestECC(t *testing.T) {
	n := func(count int64) *int64 { return &count }
	for name, c := range map[string]struct {
		monitor.Health
		status result.CheckStatus
	}{
		"clean":                     {monitor.Health{UncorrectedErrors: n(0), RemappedRows: n(512), CorrectedErrors: n(900), Xids: []int{}}, result.OK},
		"no ECC":                    {monitor.Health{Xids: []int{}}, result.Skipped},
		"no ECC, but an Xid":        {monitor.Health{Xids: []int{79}}, result.Fail},
		"another program's mistake": {monitor.Health{UncorrectedErrors: n(0), Xids: []int{13, 31}}, result.OK},
		"an uncorrectable error":    {monitor.Health{UncorrectedErrors: n(1)}, result.Fail},
		"no spare row":              {monitor.Health{RepairFailed: true}, result.Fail},
		"too many rows":             {monitor.Health{RemappedRows: n(513)}, result.Fail},
		"many pages":                {monitor.Health{RetiredPages: n(15)}, result.Warn},
		"too many pages":            {monitor.Health{RetiredPages: n(63)}, result.Fail},
		"SRAM":                      {monitor.Health{UncorrectedErrors: n(0), CorrectedSRAMErrors: n(10_001)}, result.Fail},
	} {
		want(t, name, ecc(c.Health), c.status)
	}
	if why := ecc(monitor.Health{UncorrectedErrors: n(0), Xids: []int{}}).Why; !strings.Contains(why, "repairs cannot be read") {
		t.Errorf("with no count of repairs: %s", why)
	}
}

func TestSustained(t *testing.T) {
	reading := func(clock float64, reasons ...string) monitor.GPU {
		return monitor.GPU{SMClockMegahertz: &clock, MaxSMClockMegahertz: new(1590.0), ThrottleReasons: append([]string{}, reasons...)}
	}
	steady := func(r monitor.GPU) []monitor.GPU { return slices.Repeat([]monitor.GPU{r}, 40) }
	blip := steady(reading(1590))
	blip[35] = reading(600, "hardware-slowdown")
	flickering := steady(reading(1200, "thermal"))
	copy(flickering[30:], slices.Repeat([]monitor.GPU{reading(600, "thermal", "hardware-thermal")}, 3))
	geForce := func(clock float64) []monitor.GPU {
		r := reading(clock, "thermal")
		r.MaxSMClockMegahertz = new(3105.0)
		return steady(r)
	}
	for name, c := range map[string]struct {
		card     cards.Card
		readings []monitor.GPU
		end      float64
		status   result.CheckStatus
	}{
		"steady":                         {a100, steady(reading(1590)), 99, result.OK},
		"sinking to its stock power cap": {a100, steady(reading(750, "power-cap")), 60, result.OK},
		"heat":                           {a100, steady(reading(1200, "thermal")), 100, result.Fail},
		"the power brake":                {a100, steady(reading(400, "power-brake")), 100, result.Fail},
		"a heat flag at full clock":      {a100, steady(reading(1500, "thermal")), 100, result.OK},
		"heat, and briefly worse":        {a100, flickering, 100, result.Fail},
		"a warm GeForce over its boost":  {rtx4090, geForce(2600), 100, result.OK},
		"a hot one under it":             {rtx4090, geForce(2200), 100, result.Fail},
		"a laptop's heat":                {laptop, steady(reading(1200, "thermal")), 80, result.Warn},
		"one reading of a slowdown":      {a100, blip, 100, result.OK},
		"a rate that falls, unexplained": {a100, steady(reading(1590)), 80, result.Warn},
		"a locked clock":                 {a100, steady(reading(1000)), 100, result.Warn},
		"no readings":                    {a100, nil, 100, result.Measured},
		"lost":                           {a100, []monitor.GPU{{Lost: true, Error: new("it has fallen off the bus")}}, 100, result.Fail},
	} {
		g := &gpu{card: c.card, device: engine.Device{Peaks: map[string]engine.Peak{"fp32": engine.Peak(cards.Peaks(c.card)["fp32"])}}}
		g.load.FirstPerSecond, g.load.LastPerSecond = 100, c.end
		want(t, name, g.sustained(c.readings), c.status)
	}
}

func TestSpread(t *testing.T) {
	machine := func(rates ...float64) (all []*gpu) {
		for i, rate := range rates {
			all = append(all, &gpu{index: i, card: a100})
			all[i].load.LastPerSecond = rate
		}
		return all
	}
	unlike, shared := machine(100, 30), machine(100, 50, 100)
	unlike[1].card, shared[1].load.shared = other, true
	boards := func(rates ...float64) []*gpu {
		all := machine(rates...)
		all[0].before.DefaultPowerLimitWatts, all[1].before.DefaultPowerLimitWatts = new(350.0), new(420.0)
		return all
	}
	for name, c := range map[string]struct {
		gpus   []*gpu
		marked int
		status result.CheckStatus
	}{
		"the usual scatter":      {machine(104, 100, 96, 93, 101), -1, result.OK},
		"one lucky card":         {machine(100, 115, 100, 100), -1, result.OK},
		"10% under":              {machine(100, 100, 90, 100), 2, result.Fail},
		"one of two":             {machine(80, 100), 0, result.Fail},
		"half of them":           {machine(100, 100, 60, 62), 2, result.Fail},
		"different models":       {unlike, -1, result.Skipped},
		"a board of less power":  {boards(88, 100), 0, result.Warn},
		"too slow even for that": {boards(70, 100), 0, result.Fail},
		"the stronger board":     {boards(100, 88), 1, result.Fail},
		"slowed by someone else": {shared, 1, result.Warn},
	} {
		slowest, item := spread(c.gpus)
		if want(t, name, item, c.status); slices.Index(c.gpus, slowest) != c.marked {
			t.Errorf("%s: GPU %d is marked", name, slices.Index(c.gpus, slowest))
		}
	}
}

func TestAProductIsJudgedOnlyAgainstSomethingSound(t *testing.T) {
	rate := func(teraFLOPs float64) measured {
		return measured{Measurement: engine.Measurement{PerSecond: teraFLOPs * tera}}
	}
	none := measured{err: unavailable("no cuBLASLt")}
	blackwell := cards.Card{Name: "NVIDIA B200", Compute: 100, Multiprocessors: 148}
	for name, c := range map[string]struct {
		card          cards.Card
		loop, library measured
		clock         *float64
		status        result.CheckStatus
	}{
		"Hopper's mma.sync":               {h100, rate(620), none, new(1980.0), result.OK},
		"half of that":                    {h100, rate(310), none, new(1980.0), result.Warn},
		"half, at half the clock":         {h100, rate(310), none, new(990.0), result.OK},
		"no clock":                        {h100, rate(10), none, nil, result.Measured},
		"an unknown share of the peak":    {blackwell, rate(500), none, new(1965.0), result.Measured},
		"cuBLASLt":                        {h100, rate(620), rate(640), new(1980.0), result.OK},
		"a slow cuBLASLt":                 {h100, rate(620), rate(400), new(1980.0), result.Warn},
		"cuBLASLt on an unlisted card":    {other, rate(30), rate(5), new(2500.0), result.Measured},
		"the same, with a slow loop":      {other, rate(10), rate(5), new(2500.0), result.Warn},
		"a library that is wrong at once": {h100, rate(620), measured{err: engine.ErrFirstResult}, new(1980.0), result.Warn},
		"one that varies":                 {h100, rate(620), measured{err: errors.New("different results")}, new(1980.0), result.Fail},
	} {
		g := &gpu{card: c.card, device: engine.Device{Precisions: c.card.Precisions()}}
		want(t, name, g.matmul("bf16", c.loop, c.library, c.clock), c.status)
	}
}

func TestExpectation(t *testing.T) {
	for machine, cases := range map[string]map[string]bool{
		"NVIDIA H100 80GB HBM3": {
			"2xH100": true, "2 X h100": true, "2×H100 SXM5": true, "H100 x2": true, "H100:2": true, "2": true, "H100": true, "2x": true,
			"2 H100": true, "8 H100": false, "H100x2": true, "H100 SXM x2": true, "2 GPUs": true, "2xH100 80G": true, "80 GB H100": true,
			"2x NVIDIA H100 80 GB": true, "8xH100": false, "1xH100": false, "2xH100 PCIe": false, "2xH200": false, "2xH10": false, "0": false,
		},
		"NVIDIA H100 PCIe":                   {"2xH100 80GB": true, "2xH100 SXM": false, "2xH100 94GB": false},
		"NVIDIA A100-SXM4-80GB":              {"2xA100-80GB": true, "2xA100 SXM": true, "2xA10": false, "2xA100 40GB": false},
		"GRID A100D-80C":                     {"2xA100D": false, "2xA100D 80GB": true, "2xA100D-80C": true, "2": true},
		"NVIDIA L40S":                        {"2xL40S": true, "2xL40": false, "2xL4": false},
		"NVIDIA GeForce RTX 3090 Ti":         {"2xRTX3090Ti": true, "2x3090 ti": true, "2xRTX 3090": false},
		"NVIDIA GeForce RTX 4090":            {"4090": true, "2x4090": true, "RTX 4090": true, "RTX4090 x2": true, "2xRTX_4090": true},
		"NVIDIA GeForce RTX 4090 Laptop GPU": {"2x4090": false},
		"NVIDIA A100-SXM4-80GB MIG 1g.10gb":  {"2xA100": false, "2xA100 MIG": true},
	} {
		g := gpu{card: cards.Card{Name: machine}, device: engine.Device{MemoryBytes: 79 << 30}}
		second := g
		second.index = 1
		for typed, fits := range cases {
			if item := expected(typed, []*gpu{&g, &second}); (item.Status == result.OK) != fits {
				t.Errorf("%s on two %s: %+v", typed, machine, item)
			}
		}
	}
	want(t, "no GPU", expected("H100", nil), result.Fail)
	want(t, "none, as sold", expected("0", nil), result.OK)
	want(t, "no flag", expected("", nil), result.Skipped)
}

func TestCopiesThatStayInTheCacheAreNoBandwidth(t *testing.T) {
	g := gpu{device: engine.Device{MemoryBytesPerSecond: 1e12}}
	for rate, status := range map[float64]result.CheckStatus{3e11: result.Warn, 9e11: result.OK, 3e12: result.Skipped} {
		want(t, fmt.Sprint(rate), g.bandwidth(measured{Measurement: engine.Measurement{PerSecond: rate, Size: 1 << 20}}), status)
	}
}

func TestABadRequestNamesItsFlag(t *testing.T) {
	for flag, request := range map[string]Request{
		"--device": {Device: "gpu"}, "--duration": {Duration: 2 * time.Hour}, "--expect": {Expect: "??"}, "--path": {Path: "no/such/folder"},
	} {
		if end := Run(t.Context(), request, monitor.Sample{}, func(Progress) {}); !end.Refused || !strings.Contains(end.Error, flag) {
			t.Errorf("%+v gave %+v", request, end)
		}
	}
}

func TestWorkThatIgnoresItsStopIsLeftBehind(t *testing.T) {
	t.Parallel()
	_, err := abandoning(t.Context(), 0, func(context.Context) (any, error) {
		<-t.Context().Done()
		return nil, nil
	})
	want(t, "a hang", ofError(err), result.Fail)
	_, err = abandoning(t.Context(), 0, func(ctx context.Context) (any, error) { <-ctx.Done(); return nil, ctx.Err() })
	if item := ofError(err); item != unfinished {
		t.Errorf("slow work gave %+v", item)
	}
}

func TestAnItemThatWasNotDoneInTimeLeavesNoVerdict(t *testing.T) {
	c := &checker{}
	c.set(nil, "disk-read", skipped("the cache cannot be bypassed"))
	if end := c.end(); end.Status != engine.Finished {
		t.Errorf("with an item that cannot be measured here: %+v", end)
	}
	g := &gpu{watched: true}
	c.set(g, "sustained", g.sustained(make([]monitor.GPU, leastReadings-1)))
	if end := c.end(); end.Status != engine.Stopped || !strings.Contains(end.Error, "during sustained") {
		t.Errorf("with too few readings to show heat: %+v", end)
	}
}

func TestALongerDurationGivesMoreToTheStagesThatCanRunShort(t *testing.T) {
	stages := func(duration time.Duration) []stage {
		return (&checker{Request: Request{Duration: duration}, gpus: []*gpu{{}, {}}}).stages()
	}
	var doubled []string
	for i, s := range stages(2 * time.Minute) {
		if usual := stages(time.Minute)[i].seconds; usual > 0 && s.seconds == 2*usual {
			doubled = append(doubled, s.title)
		}
	}
	if got := strings.Join(doubled, ", "); got != "GPU memory, the all-reduce" {
		t.Errorf("twice the time goes to %q", got)
	}
}

func TestCores(t *testing.T) {
	want(t, "80%", cores(6.4, 8), result.OK)
	want(t, "less", cores(6.3, 8), result.Warn)
}

func TestAWrongProductThatASiblingGetsRightFails(t *testing.T) {
	for name, c := range map[string]struct {
		card   cards.Card
		load   load
		status result.CheckStatus
	}{
		"right on its like":      {a100, load{probe: engine.Probe{Kind: engine.LibraryProduct}}, result.Fail},
		"wrong on both":          {a100, load{doubts: []error{engine.ErrFirstResult}}, result.Warn},
		"right on another model": {h100, load{probe: engine.Probe{Kind: engine.LibraryProduct}}, result.Warn},
	} {
		g := &gpu{card: a100, load: load{doubts: []error{engine.ErrFirstResult}}}
		g.load.refuted = g.refutedBy([]*gpu{g, {card: c.card, load: c.load}})
		want(t, name, g.sustained(nil), c.status)
	}
}

func TestATenantThatIsNotListedShowsByItsMemory(t *testing.T) {
	holding := func(gibibytes uint64, drawing ...monitor.GPUProcess) result.Check {
		return (&gpu{before: monitor.GPU{
			UtilizationPercent: new(0.0), Processes: []monitor.GPUProcess{}, GraphicsProcesses: drawing,
			MemoryUsedBytes: new(gibibytes << 30), MemoryTotalBytes: new(uint64(24 << 30)),
		}}).tenants(nil)
	}
	want(t, "the driver's own", holding(1), result.OK)
	want(t, "most of it", holding(20), result.Warn)
	want(t, "a desktop", holding(7, monitor.GPUProcess{PID: 1}), result.OK)
}

func TestAGPUOfAnotherJobIsSkipped(t *testing.T) {
	denied := &gpu{before: monitor.GPU{Error: new("cannot open the GPU (NVML error 4): permission denied; check this user's access")}}
	want(t, "beside one that works", whyUnlisted(denied, engine.Device{Name: "cuda:0"}), result.Skipped)
	want(t, "with none that works", whyUnlisted(denied, engine.Device{Name: "cuda", Unusable: "the driver finds no GPU"}), result.Fail)
}
