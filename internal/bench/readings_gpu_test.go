package bench

import (
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/runner"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/verdict"
	"gpubench-tui/monitor"
)

// A gpuScenario scripts NVML around a run that keeps GPU 0 at work for ten seconds, in steps of 10 ms.
type gpuScenario struct {
	gpus                int
	script, kinds, says string
}

// Ids above the kernel's limit are no process here, like a container host's.
var gpuScenarios = map[string]gpuScenario{
	"healthy":                 {1, "", "compute-bound", "50% of its fp32 peak"},
	"few SMs":                 {1, "SM_ACTIVITY=8", "launch-bound", "only 8%"},
	"many SMs":                {1, "SM_ACTIVITY=90 CORES=!3", "compute-bound", ""},
	"gaps":                    {1, "UTILIZATION=0/30", "launch-bound", "only 30%"},
	"100% and no more":        {1, "UTILIZATION=0/100 CORES=!3", "inconclusive", ""},
	"eight GPUs":              {8, "UTILIZATION=0/98,0", "compute-bound gpus-idle", "1 of 8 GPUs used; 7 sat idle"},
	"the others in use":       {2, "UTILIZATION=0/98,90 CLOCK_REASONS=0,0x20", "compute-bound", ""},
	"the other under MIG":     {2, "UTILIZATION=0/98,!3", "compute-bound", ""},
	"another lost":            {3, "UTILIZATION=0/98,0/!15,0", "compute-bound gpus-idle", "1 of 3 GPUs used; 1 sat idle"},
	"ours lost":               {1, "UTILIZATION=0/!15", "", ""},
	"heat":                    {1, "CLOCK_REASONS=0/0x24 SM_CLOCK=900 TEMPERATURE=88", "throttled", "Heat slowed the GPU 100% of the time, to 900 of 1600 MHz, at up to 88 C"},
	"a moment of heat":        {1, "CLOCK_REASONS=0/0x20/0", "compute-bound", ""},
	"power brake":             {1, "CLOCK_REASONS=0x88", "throttled", "brake"},
	"a low power cap":         {1, "CLOCK_REASONS=0x4 SM_CLOCK=500", "throttled", "--power-limit"},
	"a normal power cap":      {1, "CLOCK_REASONS=0x4 SM_CLOCK=1200", "compute-bound", ""},
	"application clocks":      {1, "CLOCK_REASONS=0x3 SM_CLOCK=300", "compute-bound", ""},
	"a tenant":                {1, "UTILIZATION=60 MEMORY_USED=500000000 PROCESSES=5000001:500/5000001:500+5000002:900", "shared", "already 60% busy"},
	"a hidden tenant":         {1, "UTILIZATION=60 MEMORY_USED=4294967296 PROCESSES=!4", "shared", "4.00 GiB"},
	"a tenant who joins":      {1, "PROCESSES=none/5000002:900/5000002:900+5000003:5", "shared", "during this run"},
	"an idle notebook":        {1, "PROCESSES=5000001:8589934592/5000001:8589934592+5000002:900", "compute-bound shared", "50% of its memory"},
	"we in a container":       {1, "PROCESSES=5000002:300/5000002:9000000000", "compute-bound", ""},
	"we under WSL2":           {1, "PROCESSES=none/5000002:18446744073709551615", "compute-bound", ""},
	"a desktop":               {1, "UTILIZATION=3/98 MEMORY_USED=2000000000 PROCESSES=5000001:90/5000001:90+5000002:900", "compute-bound", ""},
	"a browser that computes": {1, "UTILIZATION=25 MEMORY_USED=2000000000 PROCESSES=5000001:90/5000001:90+5000002:900 GRAPHICS_PROCESSES=5000001:90", "launch-bound", ""},
	"a run that just ended":   {1, "UTILIZATION=98/98/0/98 MEMORY_USED=2000000000", "compute-bound", ""},
}

func TestGPUFindingsThroughNVML(t *testing.T) {
	var scenarios sync.WaitGroup // they mostly sleep, so more run at once than t.Parallel would allow
	defer scenarios.Wait()
	for name, scenario := range gpuScenarios {
		settings := []string{"GORACE=atexit_sleep_ms=0"}
		for setting := range strings.FieldsSeq("UTILIZATION=0/98 CORES=2500 MAX_SM_CLOCK=1600 " + scenario.script) {
			settings = append(settings, "GPUBENCH_EMULATED_NVML_"+setting)
		}
		scenarios.Go(func() {
			t.Run(name, func(t *testing.T) {
				if emulator.Inside(t, scenario.gpus, settings...) {
					scenario.check(t)
				}
			})
		})
	}
}

func (s gpuScenario) check(t *testing.T) {
	m := monitor.Open()
	defer m.Close()
	run := result.Run{
		Machine: m.Machine(), Config: engine.Config{Batch: 64, Precision: "fp32", FLOPsPerSample: 625e6},
		Segments: []result.Segment{{Device: "cuda:0", Speed: engine.Speed{SamplesPerSecond: new(6400.0), Seconds: 10, Steps: 1000, BusySeconds: 9.8}}},
	}
	before := runner.SampleBefore(t.Context(), m, func(gpu monitor.GPU) bool { return gpu.Index == 0 })
	readings := NewReadings(before)
	for i := range 20 {
		if i == 0 || i == 4 { // the monitor renews processes and activity by the real clock
			time.Sleep(time.Second)
		}
		sample := m.Sample()
		sample.Time = before.Time.Add(time.Duration(i+1) * time.Second / 2)
		readings.Add(sample, Working, 0)
	}
	var kinds []string
	var words string
	for _, finding := range verdict.Findings(readings.Evidence(run, []string{before.GPUs[0].UUID})) {
		kinds, words = append(kinds, finding.Kind), words+finding.Why+" "+finding.Next+"\n"
	}
	if strings.Join(kinds, " ") != s.kinds || !strings.Contains(words, s.says) {
		t.Errorf("got %v\n%swant [%s] with %q", kinds, words, s.kinds, s.says)
	}
}

func TestEvidenceIsOfTheLatestStretch(t *testing.T) {
	at := func(second int, utilization float64) monitor.Sample {
		return monitor.Sample{Time: time.Unix(int64(second), 0), GPUs: []monitor.GPU{{UUID: "a", UtilizationPercent: &utilization}}}
	}
	readings := NewReadings(at(0, 1))
	for second := 1; second <= 9; second++ {
		readings.Add(at(second, float64(second/6*80)), Working, 0)
		if second == 5 {
			readings.Restart()
		}
	}
	var whole result.Run
	readings.Fill(&whole, nil)
	latest := readings.Evidence(whole, nil).GPUs[0]
	if all := *whole.GPUs[0].MeanUtilizationPercent; all != 40 || *latest.MeanUtilizationPercent != 80 || *latest.UtilizationBeforePercent != 1 {
		t.Errorf("utilization is %v in all, %v of late and %v before", all, *latest.MeanUtilizationPercent, *latest.UtilizationBeforePercent)
	}
}

// BenchmarkReadings is the CPU time of sampling, judging and encoding between two checkpoints, as a
// share of that time. Run it under scripts/with-emulated-gpu, or on a GPU machine, to include NVML.
func BenchmarkReadings(b *testing.B) {
	m := monitor.Open()
	defer m.Close()
	first := m.Sample()
	readings, run := NewReadings(first), result.Run{Machine: m.Machine(), Segments: []result.Segment{{Device: "cpu"}}}
	for b.Loop() {
		for range checkpointEvery / runner.SampleEvery {
			readings.Add(m.Sample(), Working, 0)
		}
		readings.Fill(&run, nil)
		run.Findings = verdict.Findings(readings.Evidence(run, nil))
		if err := result.Encode(io.Discard, []result.Run{run}); err != nil {
			b.Fatal(err)
		}
	}
	spent := *m.Sample().Host.ProcessCPUSeconds - *first.Host.ProcessCPUSeconds
	b.ReportMetric(100*spent/float64(b.N)/checkpointEvery.Seconds(), "%core")
}
