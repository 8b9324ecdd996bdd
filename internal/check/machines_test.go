package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
	"gpubench-tui/monitor"
)

// checkMachine runs a short check, and returns its record.
func checkMachine(ctx context.Context, t *testing.T, request Request, onProgress func(Progress)) result.Run {
	m := monitor.Open()
	defer m.Close()
	request.Duration, request.Path = cmp.Or(request.Duration, 4*time.Second), t.TempDir()
	var checks []result.Check
	end := Run(ctx, request, m.Sample(), func(p Progress) {
		if p.Checks != nil {
			checks = p.Checks
		}
		if onProgress != nil {
			onProgress(p)
		}
	})
	run := result.Run{Status: end.Status, Error: &end.Error}
	run.SetChecks(checks)
	return run
}

func spellItem(c result.Check) string {
	if c.GPU == nil {
		return fmt.Sprint(c.Status, " ", c.Name)
	}
	return fmt.Sprint(c.Status, " ", c.Name, " ", *c.GPU)
}

// gpuProblems leaves out the host's, which are those of whatever machine runs the test.
func gpuProblems(run result.Run) []result.Check {
	return slices.DeleteFunc(run.Problems(), func(c result.Check) bool { return c.Name == "cpu-cores" || c.Name == "shm" })
}

// machine is an emulated one, and the check that is made of it.
type machine struct {
	gpus     int
	settings []string
	request  Request
	// hurried says whether a check had too little time to show what is tested.
	hurried func(result.Run) bool
}

func stopped(run result.Run) bool { return run.Status == engine.Stopped }

// judge allows for a test machine that is busy: a check that was hurried is made again with more time.
// Each has a process of its own, since a script's readings and faults come only once.
func (m machine) judge(t *testing.T, judge func(*testing.T, result.Run)) {
	durations := []time.Duration{cmp.Or(m.request.Duration, 4*time.Second), 40 * time.Second, 2 * time.Minute}
	for i, duration := range durations {
		again := true // a child process passes over the attempts before its own
		t.Run(duration.String(), func(t *testing.T) {
			defer func() { again = t.Skipped() }()
			if !emulator.Inside(t, m.gpus, m.settings...) {
				return
			}
			m.request.Duration = duration
			run := checkMachine(t.Context(), t, m.request, nil)
			if m.hurried(run) && i < len(durations)-1 {
				t.Skip("it was hurried: ", *run.Error)
			}
			judge(t, run)
		})
		if !again {
			return
		}
	}
}

func itemOf(run result.Run, name string) result.Check {
	return run.Checks[slices.IndexFunc(run.Checks, func(c result.Check) bool { return c.Name == name })]
}

// missedAClock holds too where a loop was over before its GPU's clock could be read.
func missedAClock(run result.Run) bool {
	return stopped(run) || slices.ContainsFunc(run.Checks, func(c result.Check) bool { return c.Method == loopMethod && !strings.Contains(c.Why, "MHz") })
}

func TestHealthyCardsPass(t *testing.T) {
	for card, c := range map[string]struct{ expect, notOK string }{
		"a100":    {"1xA100", ""},
		"t4":      {"T4", "skipped matmul-tf32"},
		"h100":    {"1 x H100 SXM", ""},
		"rtx4090": {"1xRTX4090", "skipped ecc"},
		"laptop":  {"RTX 4090 Laptop", "skipped ecc"},
		"mig":     {"1", "measured memory-bandwidth"},
	} {
		t.Run(card, func(t *testing.T) {
			if card != "a100" {
				testenv.Exhaustive(t)
			}
			machine{1, emulator.Card(card), Request{Expect: c.expect}, missedAClock}.judge(t, func(t *testing.T, run result.Run) {
				var notOK []string
				for _, item := range run.Checks {
					// Whether there is time for most of the memory depends on the machine that runs the test.
					if item.GPU != nil && item.Status != result.OK && (item.Name != "memory-integrity" || item.Status != result.Measured) {
						notOK = append(notOK, fmt.Sprint(item.Status, " ", item.Name))
						t.Logf("%+v", item)
					}
				}
				if !*run.Passed || len(gpuProblems(run)) > 0 || strings.Join(notOK, ", ") != c.notOK {
					t.Errorf("passed: %v (%s); not ok: %q; problems: %+v", *run.Passed, *run.Error, notOK, gpuProblems(run))
				}
			})
		})
	}
}

func TestEachFaultIsCaughtAndNamedFirst(t *testing.T) {
	testenv.Arithmetic(t) // the healthy cards take the race detector through every stage
	for name, c := range map[string]struct {
		gpus           int
		settings       string
		first, because string
	}{
		"CUDA broken under a working NVML": {1, "FAIL=cuInit:1:999", "fail cuda 0", "CUDA error 999"},
		"a kernel that computes wrongly":   {1, "BROKEN=conv_forward*", "fail cuda 0", "wrong numbers"},
		"a fault that spoils CUDA":         {2, "FAIL=cuMemcpyDtoDAsync:1:700", "fail", "illegal memory access"},
		"tensor cores that are wrong":      {1, "BROKEN=probe_multiply_bf16", "fail matmul-half 0", "multiplied wrongly"},
		"a lowered cap":                    {1, "NVML_POWER_LIMIT_MW=200000 RATE_HALF=150", "fail power-limit 0", "capped at 200 W"},
		"a x4 link":                        {1, "NVML_LINK_LANES=4 NVML_MAX_LINK_LANES=4 RATE_UPLOAD=6 RATE_DOWNLOAD=6", "fail pcie-link 0", "PCIe 4 x4"},
		"a link that resends":              {1, "NVML_REPLAYS=5/500", "fail pcie-link 0", "495 packets"},
		"one slow card of eight":           {8, "RATE_HALF=300,300,300,300,300,262,300", "fail spread 5", "13% slower"},
		"a flipped bit":                    {1, "MEMORY=8000000 STUCK_BIT=6500000", "fail memory-integrity 0", "1 word"},
		"a pending remap":                  {2, "NVML_REMAP_PENDING=0,1", "fail ecc 1", "pending"},
		"an Xid during the check":          {1, "NVML_XID=0/0/79", "fail ecc 0", "Xid 79"},
		"a lost GPU":                       {2, "NVML_UTILIZATION=0,!15", "fail", "fallen off the bus"},
		"a download that is damaged":       {1, "CORRUPT_DOWNLOAD=1", "fail download 0", "1 wrong word"},
		"a peer copy that is damaged":      {2, "CORRUPT_PEER=0,1", "fail peer-copy 1", "1 wrong word"},
		"a sum that is wrong":              {2, "LINK=lossy", "fail all-reduce", "came out wrong"},
		"a sum that never ends":            {2, "LINK=stuck", "fail all-reduce", "did not end"},
		"slow memory":                      {1, "RATE_MEMORY=700", "warn memory-bandwidth 0", "34% of what is expected"},
		"a clock that sinks with heat": {
			1, "NVML_SM_CLOCK=1410/1410/1300/1100/900 NVML_TEMPERATURE=60/70/80/88/91 NVML_CLOCK_REASONS=0/0/0/64 RATE_HALF=195 RATE_TF32=98 RATE_FP32=12",
			"fail sustained 0", "Heat held its clock down",
		},
		"a GPU that gives no context": {1, "TAKEN=1", "fail cuda 0", "CUDA error 46"},
		"a tenant in exclusive mode":  {1, "TAKEN=1 NVML_PROCESSES=4242:20000000", "warn tenants 0", "doubtful"},
		"a tenant": {
			2, "NVML_UTILIZATION=0,97 NVML_PROCESSES=none,4242:20000000 RATE_HALF=300,150", "warn tenants 1", "doubtful",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if name != "a pending remap" && name != "CUDA broken under a working NVML" {
				testenv.Exhaustive(t)
			}
			caught := func(run result.Run) bool {
				problems := gpuProblems(run)
				return len(problems) > 0 && strings.HasPrefix(spellItem(problems[0]), c.first) && strings.Contains(problems[0].Why, c.because) &&
					problems[0].Next != "" && *run.Passed == strings.HasPrefix(c.first, "warn")
			}
			hurried := func(run result.Run) bool { // only a test of most of the memory reaches the flipped bit
				return !caught(run) && (stopped(run) || name == "a flipped bit" && itemOf(run, "memory-integrity").Status == result.Measured)
			}
			request := Request{Duration: time.Duration(2+2*c.gpus) * time.Second}
			machine{c.gpus, emulator.Card("a100", strings.Fields(c.settings)...), request, hurried}.judge(t, func(t *testing.T, run result.Run) {
				if !caught(run) {
					t.Errorf("passed: %v (%s), with %+v", *run.Passed, *run.Error, gpuProblems(run))
				}
			})
		})
	}
}

func TestCuBLASLtIsHeldAgainstAPublishedProduct(t *testing.T) {
	testenv.Exhaustive(t)
	machine{1, append(emulator.Card("a100"), emulator.CuBLASLt+"on"), Request{}, stopped}.judge(t, func(t *testing.T, run result.Run) {
		for _, item := range run.Checks {
			switch item.Name {
			case "matmul-half":
				if item.Status != result.OK || item.Method != libraryMethod || *item.Expected != 270 || !near(*item.Value, 300) || item.Size < 128 {
					t.Errorf("got %+v", item)
				}
			case "matmul-fp32":
				if item.Status != result.Measured || item.Expected != nil || !near(*item.Value, 19) {
					t.Errorf("got %+v", item)
				}
			}
		}
	})
}

func near(got, want float64) bool { return got > 0.99*want && got < 1.01*want }

// The scripted rates must come back as they were given, or the probes count their work wrongly.
func TestProbesReportTheScriptedRates(t *testing.T) {
	if !emulator.Inside(t, 2, emulator.Card("a100")...) {
		return
	}
	for _, c := range []struct {
		kind      engine.ProbeKind
		precision string
		gpus      int
		want      float64
	}{
		{engine.MultiplyLoop, "fp32", 1, 19e12}, {engine.MultiplyLoop, "tf32", 1, 150e12},
		{engine.MultiplyLoop, "bf16", 1, 300e12}, {engine.MultiplyLoop, "fp16", 1, 300e12}, {engine.BuiltinProduct, "bf16", 1, 300e12},
		{engine.MemoryBandwidth, "", 1, 1750e9}, {engine.Upload, "", 1, 25e9}, {engine.Download, "", 1, 24e9},
		{engine.PeerCopy, "", 2, 270e9}, {engine.AllReduce, "", 2, 230e9},
	} {
		m, err := engine.Measure(t.Context(), engine.Probe{Kind: c.kind, Precision: c.precision, GPUs: []string{"cuda:0", "cuda:1"}[:c.gpus]})
		if err != nil || !near(m.PerSecond, c.want) {
			t.Errorf("%s %s gave %+v and %v, want %g", c.kind, c.precision, m, err, c.want)
		}
	}
	m := monitor.Open()
	defer m.Close()
	for _, gpu := range m.Sample().GPUs {
		if *gpu.MemoryUsedBytes != 0 {
			t.Errorf("%d bytes are still held", *gpu.MemoryUsedBytes)
		}
	}
}

func TestAStopKeepsWhatWasMeasuredAndPassesNothing(t *testing.T) {
	if !emulator.Inside(t, 1, emulator.Card("a100")...) {
		return
	}
	ctx, stop := context.WithCancel(t.Context())
	run := checkMachine(ctx, t, Request{Duration: time.Minute}, func(p Progress) {
		if slices.ContainsFunc(p.Checks, func(c result.Check) bool { return c.Name == "matmul-fp32" && c.Value != nil }) {
			stop()
		}
	})
	stop()
	status := map[string]result.CheckStatus{}
	for _, item := range run.Checks {
		status[item.Name] = item.Status
	}
	if run.Status != engine.Stopped || *run.Passed || status["matmul-fp32"] == result.Skipped || status["sustained"] != result.Skipped || len(gpuProblems(run)) > 0 {
		t.Errorf("the run is %s, with %v", run.Status, status)
	}
}

func TestAnNCCLThatNeverConnectsLeavesNoVerdict(t *testing.T) {
	testenv.Exhaustive(t)
	notReached := func(run result.Run) bool { return itemOf(run, "all-reduce").Why == result.NotReached }
	machine{2, emulator.Card("a100", "LINK=silent"), Request{Duration: 8 * time.Second}, notReached}.judge(t, func(t *testing.T, run result.Run) {
		if item := itemOf(run, "all-reduce"); !stopped(run) || *run.Passed || item.Why != unfinished.Why || len(gpuProblems(run)) > 0 {
			t.Errorf("the run is %s, with %+v", run.Status, item)
		}
	})
}

// With one second, the check is late by the time of the sum, which then cannot be waited for long enough to fail it.
func TestASumThatNeverEndsDoesNotPassALateCheck(t *testing.T) {
	testenv.Exhaustive(t)
	if !emulator.Inside(t, 2, emulator.Card("a100", "LINK=stuck")...) {
		return
	}
	if run := checkMachine(t.Context(), t, Request{Duration: time.Second}, nil); *run.Passed {
		t.Errorf("it passed, with %+v", itemOf(run, "all-reduce"))
	}
}
