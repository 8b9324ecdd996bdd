package verdict

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
	"gpubench-tui/monitor"
)

type change = func(r *result.Run, s *result.Segment, g *result.GPU)

// healthy is ten seconds in which a T4 works at 4 of its 8 TFLOP/s, on a quiet machine of 8 cores.
func healthy(changes ...change) result.Run {
	run := result.Run{
		Config:  engine.Config{Mode: "train", Batch: 64, Workers: 8, Precision: "fp32", FLOPsPerSample: 625e6},
		Data:    engine.Data{TrainSamples: 2000, Images: true, NeedsDecoding: true},
		Machine: monitor.Machine{Cores: 8, GPUs: []monitor.GPUDevice{{CUDACores: new(2500)}}},
		Segments: []result.Segment{{
			Device: "cuda:0", Threads: 8, Augment: "none", Pipeline: "cached",
			Speed: engine.Speed{SamplesPerSecond: new(6400.0), Seconds: 10, Steps: 1000, BusySeconds: 9.8, Drift: new(0.02)},
		}},
		Host: result.Host{SampledSeconds: 10, MeanCPUPercent: new(15.0), MeanOwnCores: new(1.0), MeanStolenPercent: new(1.0)},
		GPUs: []result.GPU{{
			Used: true, MeanUtilizationPercent: new(98.0), MaxClockMegahertz: new(1600.0), PowerLimitWatts: new(70.0),
			UtilizationBeforePercent: new(0.0), MemoryBeforeBytes: new(uint64(0)),
		}},
	}
	for _, apply := range changes {
		apply(&run, &run.Segments[0], &run.GPUs[0])
	}
	return run
}

func onCPU(r *result.Run, s *result.Segment, _ *result.GPU) {
	s.Device, r.Machine.GPUs, r.GPUs[0].Used = "cpu", nil, false
	r.Host.MeanCPUPercent, r.Host.MeanOwnCores = new(100.0), new(7.9)
}

func waits(seconds float64, pipeline string) change {
	return func(_ *result.Run, s *result.Segment, _ *result.GPU) {
		s.InputWaitSeconds, s.BusySeconds, s.Pipeline = seconds, 9.9-seconds, pipeline
	}
}

func cores(loadPercent, own float64) change {
	return func(r *result.Run, _ *result.Segment, _ *result.GPU) {
		r.Host.MeanCPUPercent, r.Host.MeanOwnCores = &loadPercent, &own
	}
}

func inRun(edit func(*result.Run)) change {
	return func(r *result.Run, _ *result.Segment, _ *result.GPU) { edit(r) }
}

func inSegment(edit func(*result.Segment)) change {
	return func(_ *result.Run, s *result.Segment, _ *result.GPU) { edit(s) }
}

func inGPU(edit func(*result.GPU)) change {
	return func(_ *result.Run, _ *result.Segment, g *result.GPU) { edit(g) }
}

func ceiling(speed float64) change {
	return inRun(func(r *result.Run) { r.CeilingSamplesPerSecond = &speed })
}

func utilization(percent float64) change {
	return inGPU(func(g *result.GPU) { g.MeanUtilizationPercent = &percent })
}

func spareGPU(r *result.Run, _ *result.Segment, _ *result.GPU) {
	r.GPUs = append(r.GPUs, result.GPU{MeanUtilizationPercent: new(0.0)})
}

type scenario struct {
	run         result.Run
	kinds, says string
}

func spell(findings []result.Finding) (kinds, words string) {
	for _, f := range findings {
		kinds, words = strings.TrimSpace(kinds+" "+f.Kind), words+f.Why+" "+f.Next+"\n"
	}
	return kinds, words
}

func check(t *testing.T, judge func(result.Run) []result.Finding, scenarios map[string]scenario) {
	for name, s := range scenarios {
		if kinds, words := spell(judge(s.run)); kinds != s.kinds || !strings.Contains(words, s.says) {
			t.Errorf("%s: got [%s]\n%swant [%s] with %q", name, kinds, words, s.kinds, s.says)
		}
		for _, finding := range judge(s.run) {
			if strings.Contains(finding.Why, "`") {
				t.Errorf("%s: only advice has its backticks styled, and not %q", name, finding.Why)
			}
		}
	}
}

func TestInput(t *testing.T) {
	csv := inRun(func(r *result.Run) { r.Data.Images, r.Data.NeedsDecoding = false, false })
	check(t, Findings, map[string]scenario{
		"stream": {healthy(waits(6.8, "stream"), ceiling(19840)), kindInputBound,
			"68% of the time; with input taken away it does 19,840 samples/s, against 6,400. " +
				"Up to 3.1x with `--pipeline cached`, if the images fit in RAM; a faster GPU would not help."},
		"live":          {healthy(waits(2, "stream")), kindInputBound, "Try `--pipeline cached`"},
		"noisy ceiling": {healthy(waits(2, "stream"), ceiling(6600)), kindInputBound, "time. Try"},
		"cached":        {healthy(waits(3, "cached")), kindInputBound, "`--pipeline device`"},
		"mentioned":     {healthy(waits(0.5, "stream")), "compute-bound input-wait", "batches 5% of"},
		"slight":        {healthy(waits(0.4, "stream")), kindComputeBound, ""},
		"series":        {healthy(waits(3, "stream"), csv), kindInputBound, "Try a machine with more"},
		"few workers":   {healthy(waits(3, "stream"), csv, inRun(func(r *result.Run) { r.Config.Workers = 1 })), kindInputBound, "`--workers 8`"},
		"nothing to decode": {healthy(onCPU, waits(3, "stream"), inRun(func(r *result.Run) { r.Data.NeedsDecoding = false }),
			inSegment(func(s *result.Segment) { s.Augment = "full" })), kindInputBound, "cores or `--augment none`."},
		"workers take the cores":     {healthy(onCPU, waits(0.1, "stream"), ceiling(12800)), kindInputBound, "took the cores"},
		"a lucky ceiling is no case": {healthy(onCPU, ceiling(12800)), kindComputeBound, ""},
	})
}

func TestDevice(t *testing.T) {
	steps := func(n int64) change { return inSegment(func(s *result.Segment) { s.Steps = n }) }
	light := inRun(func(r *result.Run) { r.Config.FLOPsPerSample = 25e6 })
	gaps := inSegment(func(s *result.Segment) { s.BusySeconds = 4 })
	check(t, Findings, map[string]scenario{
		"healthy":                   {healthy(), kindComputeBound, "98% of the time, at 4.00 TFLOP/s (50% of its fp32 peak)"},
		"a slow link":               {healthy(inRun(func(r *result.Run) { r.Seconds.Train, r.Seconds.Communication = 10, 4 })), kindCommunicationBound, "40% of the time"},
		"two GPUs' peak":            {healthy(inSegment(func(s *result.Segment) { s.Device = "cuda:0+1" })), kindComputeBound, "(25% of its fp32 peak)"},
		"more GPUs would help":      {healthy(spareGPU), "compute-bound gpus-idle", "`--device cuda:all`"},
		"more GPUs would not":       {healthy(gaps, spareGPU), "launch-bound gpus-idle", "fewer GPUs would cost less"},
		"gaps between steps":        {healthy(gaps), kindLaunchBound, "launched 60% of the time. Try `--batch 256`"},
		"gaps between kernels":      {healthy(utilization(35)), kindLaunchBound, "only 35%"},
		"tiny kernels":              {healthy(light, steps(10000), utilization(100)), kindLaunchBound, "160 GFLOP/s (2% of"},
		"short steps at full speed": {healthy(steps(30000)), kindComputeBound, ""},
		"100% alone says nothing":   {healthy(light, utilization(100)), kindInconclusive, "Try `--batch 256`; if the speed rises"},
		"nor does 68%":              {healthy(light, utilization(68)), kindInconclusive, "a kernel ran 68% of the time, at 160 GFLOP/s"},
		"too short to say so":       {healthy(light, inSegment(func(s *result.Segment) { s.Seconds, s.BusySeconds, s.Steps = 1.9, 1.9, 190 })), "", ""},
		"gaps in long steps":        {healthy(gaps, steps(10)), kindInconclusive, "so the batch is not too small"},
		"all the data":              {healthy(gaps, inRun(func(r *result.Run) { r.Config.Batch = 2000 })), kindLaunchBound, "all the data"},
		"too brief":                 {healthy(waits(0.4, "stream"), inSegment(func(s *result.Segment) { s.Seconds = 0.9 })), "", ""},
		"two steps":                 {healthy(steps(2)), "", ""},
		"not begun":                 {result.Run{}, "", ""},
		"CPU":                       {healthy(onCPU, spareGPU), kindComputeBound, "more cores or a GPU"},
		"one thread":                {healthy(onCPU, inSegment(func(s *result.Segment) { s.Threads = 1 })), kindComputeBound, "`--threads 8`"},
	})
}

func TestACPURunIsSentOnlyToAGPUThatMayBeUsable(t *testing.T) {
	beside := func(cuda string, capabilities ...string) result.Run {
		run := healthy(onCPU)
		run.Machine.CUDAVersion = &cuda
		for _, capability := range capabilities {
			run.Machine.GPUs = append(run.Machine.GPUs, monitor.GPUDevice{UUID: "GPU-1", ComputeCapability: &capability})
		}
		return run
	}
	const try, cannot = "doctor` passes the GPU, try `--device cuda`", "why the GPU cannot be used"
	check(t, Findings, map[string]scenario{
		"the oldest that will do": {beside("12.0", "5.0"), kindComputeBound, try},
		"one of two":              {beside("13.0", "3.7", "12.0"), kindComputeBound, try},
		"an old GPU":              {beside("12.0", "3.7"), kindComputeBound, cannot},
		"an old driver":           {beside("11.4", "7.5"), kindComputeBound, cannot},
		"a GPU that never answered": {healthy(onCPU, inRun(func(r *result.Run) { r.Machine.GPUs = []monitor.GPUDevice{{}} })),
			kindComputeBound, cannot},
	})
}

func TestCPUStarved(t *testing.T) {
	quota := func(percent float64) change {
		return inRun(func(r *result.Run) { r.Host.MeanQuotaThrottledPercent = &percent })
	}
	steal := inRun(func(r *result.Run) { r.Host.MeanStolenPercent = new(40.0) })
	check(t, Findings, map[string]scenario{
		"a loop on every core": {healthy(onCPU, cores(100, 4)), kindCPUStarved, "took 3.9 of the 8 cores, and this job got 4.0"},
		"our own workers":      {healthy(onCPU, waits(5, "stream")), kindInputBound, ""},
		"room for one thread":  {healthy(onCPU, cores(100, 1), inSegment(func(s *result.Segment) { s.Threads = 1 })), kindComputeBound, ""},
		"cores to spare":       {healthy(onCPU, cores(70, 3)), kindComputeBound, ""},
		"quota":                {healthy(onCPU, quota(25)), kindCPUStarved, "withheld 25%"},
		"a quota that is kept": {healthy(onCPU, quota(2)), kindComputeBound, ""},
		"steal":                {healthy(onCPU, steal, cores(100, 4.8)), kindCPUStarved, "stole 40%"},
		"a GPU that is fed":    {healthy(cores(100, 1)), kindComputeBound, ""},
		"a GPU that waits":     {healthy(cores(100, 1), waits(5, "stream")), "cpu-starved input-bound", ""},
		"one sample":           {healthy(onCPU, cores(100, 4), inRun(func(r *result.Run) { r.Host.SampledSeconds = 1 })), kindComputeBound, ""},
	})
}

func TestWatched(t *testing.T) {
	sms := func(percent float64) change { return inGPU(func(g *result.GPU) { g.MeanSMActivityPercent = &percent }) }
	watts := func(mean float64) change { return inGPU(func(g *result.GPU) { g.MeanPowerWatts = &mean }) }
	runnable := inRun(func(r *result.Run) { r.Host.MeanRunnableProcesses = new(1.0) })
	check(t, Watched, map[string]scenario{
		"one core":            {healthy(utilization(15)), kindInputBound, "idle 85% of the time while one core was busy"},
		"every core":          {healthy(utilization(15), cores(100, 7.8)), kindInputBound, "8 cores were busy: likely input-bound. Cache"},
		"spare GPUs":          {healthy(utilization(15), spareGPU), "input-bound gpus-idle", "fewer GPUs"},
		"no use":              {healthy(utilization(0), inGPU(func(g *result.GPU) { g.Used = false })), kindInputBound, "check that first"},
		"asleep":              {healthy(utilization(0), cores(100, 0)), kindWaiting, "idle 100% of the time, and the program used only 0% of a core"},
		"asleep, with no GPU": {healthy(utilization(0), cores(100, 0), inGPU(func(g *result.GPU) { g.Used = false })), "", ""},
		"no CPU time":         {healthy(utilization(15), inRun(func(r *result.Run) { r.Host.MeanOwnCores = nil })), kindInconclusive, "could not be read"},
		"in between":          {healthy(utilization(68), cores(10, 0.1)), kindInconclusive, "ran 68% of the time, too little"},
		"little power":        {healthy(watts(20)), kindLaunchBound, "did little, at only 29% of the power cap"},
		"some power":          {healthy(watts(21)), kindInconclusive, ""},
		"little, when hot":    {healthy(watts(20), slowed("thermal", 100, 300)), kindThrottled, ""},
		"MIG":                 {healthy(inGPU(func(g *result.GPU) { g.MeanUtilizationPercent = nil })), kindInconclusive, "does not report"},
		"100% alone":          {healthy(utilization(100)), kindInconclusive, "tiny kernels"},
		"few SMs":             {healthy(sms(10)), kindLaunchBound, "only 10%"},
		"many SMs":            {healthy(sms(85), spareGPU), "compute-bound gpus-idle", "torchrun"},
		"power":               {healthy(watts(63)), kindComputeBound, "90% of the power cap"},
		"crowded":             {healthy(utilization(15), runnable, cores(100, 0.4)), "cpu-starved input-bound", ""},
		"has its core":        {healthy(utilization(15), runnable, cores(100, 1)), kindInputBound, ""},
		"over too soon":       {healthy(utilization(15), inRun(func(r *result.Run) { r.Host.SampledSeconds = 1 })), "", ""},
	})
	check(t, Machine, map[string]scenario{
		"busy cores are no fault": {healthy(cores(100, 0)), "", ""},
		"spare GPU":               {healthy(spareGPU), kindGPUsIdle, "1 of 2"},
		"steal while idle":        {healthy(cores(1, 0), inRun(func(r *result.Run) { r.Host.MeanStolenPercent = new(50.0) })), "", ""},
		"steal":                   {healthy(inRun(func(r *result.Run) { r.Host.MeanStolenPercent = new(50.0) })), kindCPUStarved, "stole"},
	})
}

func TestWarnings(t *testing.T) {
	graph := func(kernels, problem string) change {
		return inSegment(func(s *result.Segment) { s.Kernels, s.GraphProblem = kernels, problem })
	}
	check(t, Warnings, map[string]scenario{
		"steady":          {healthy(), "", ""},
		"no steps":        {healthy(inSegment(func(s *result.Segment) { s.Speed = engine.Speed{} })), "", ""},
		"short":           {healthy(inSegment(func(s *result.Segment) { s.Seconds = 1.5 })), kindTooShort, "`--duration 30s`"},
		"slow steps":      {healthy(inSegment(func(s *result.Segment) { s.Steps = 2 })), kindTooShort, "`--duration 50s`"},
		"drifting":        {healthy(inSegment(func(s *result.Segment) { s.Drift = new(-0.2) })), kindDrifting, "20% slower"},
		"no graph":        {healthy(graph("builtin", "error 901")), kindGraphFailed, "CUDA graph: error 901. For the full speed, try a newer"},
		"none with cuDNN": {healthy(graph("cudnn", "error 901")), kindGraphFailed, "`--kernels builtin`"},
		"none, in a short run": {healthy(graph("cudnn", "no room; make some"), inSegment(func(s *result.Segment) { s.Seconds = 1 })),
			"graph-failed too-short", "no room. For the full speed, make some."},
	})
}

// anyRun draws ten seconds on one of some devices, with readings that may be missing.
func anyRun(t *rapid.T, devices ...string) result.Run {
	reading := func(most float64) *float64 { return rapid.Ptr(rapid.Float64Range(0, most), true).Draw(t, "reading") }
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
	return healthy(waits(rapid.Float64Range(0, 9).Draw(t, "wait"), pick("stream", "cached", "device")), spareGPU,
		func(r *result.Run, s *result.Segment, _ *result.GPU) {
			g := &r.GPUs[0]
			s.Device, s.Augment, s.Steps = pick(devices...), pick("none", "full"), rapid.Int64Range(0, 1e5).Draw(t, "steps")
			r.Config.FLOPsPerSample = rapid.Int64Range(1e6, 1e9).Draw(t, "FLOPs")
			r.CeilingSamplesPerSecond, r.Host.MeanCPUPercent, r.Host.MeanOwnCores = reading(1e5), reading(100), reading(8)
			r.Host.MeanStolenPercent, r.Host.MeanRunnableProcesses = reading(100), reading(4)
			g.MeanUtilizationPercent, g.MeanSMActivityPercent, g.MaxClockMegahertz = reading(100), reading(100), reading(2000)
			g.UtilizationBeforePercent, g.MeanOtherProcesses, g.MemoryBeforeBytes = reading(100), reading(2), nil
			g.MeanPowerWatts, g.DefaultPowerLimitWatts = reading(70), reading(140)
			g.Throttles = []result.Throttle{{Reason: pick("thermal", powerCap, "sync-boost"), Samples: 24, TimePercent: 60, MeanClockMegahertz: reading(2000)}}
		})
}

func TestFindingsQuoteOnlyWhatWasMeasuredAndAdviseOnlyWhatIsNew(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run := anyRun(t, "cpu", "cuda:0")
		segment := run.Segments[0]
		wrong := regexp.MustCompile("NaN|Inf|n/a|%!|--pipeline " + segment.Pipeline + "|--augment " + segment.Augment + "|--(workers|threads) 8")
		for _, judge := range []func(result.Run) []result.Finding{Findings, Watched, Machine, Warnings} {
			if _, words := spell(judge(run)); wrong.MatchString(words) {
				t.Fatalf("%q in:\n%s", wrong.FindString(words), words)
			}
		}
	})
}
