package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/nvlib"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/monitor"
)

// timing is what the engine's clocks say of a run's last segment.
type timing struct {
	result.Segment
	run   result.Run
	onGPU bool
	// waitPercent is of all the time, and busyPercent of what input did not take.
	waitPercent, busyPercent float64
	// gain is the ceiling over the speed.
	gain, stepMilliseconds, flopsPerSecond float64
}

func timingOf(run result.Run) (t timing, enough bool) {
	if len(run.Segments) == 0 {
		return t, false
	}
	s := run.Segments[len(run.Segments)-1]
	speed := number.Value(s.SamplesPerSecond)
	return timing{
		Segment: s, run: run, onGPU: s.Device != "cpu",
		waitPercent: 100 * s.InputWaitSeconds / s.Seconds, busyPercent: 100 * s.BusySeconds / (s.Seconds - s.InputWaitSeconds),
		gain: number.Value(run.CeilingSamplesPerSecond) / speed, stepMilliseconds: 1000 * s.BusySeconds / float64(s.Steps),
		flopsPerSecond: speed * float64(run.Config.FLOPsPerSample),
	}, speed > 0 && s.Seconds >= leastTimedSeconds && s.Steps >= leastTimedSteps
}

func (t timing) device() string {
	if t.onGPU {
		return "GPU"
	}
	return "CPU"
}

func (t timing) waited() string {
	return fmt.Sprintf("In this run the %s waited for batches %s of the time", t.device(), text.Percentage(t.waitPercent))
}

// inputBound also knows the case in which the workers never fall behind, because
// they take the cores from a CPU's arithmetic. Only the ceiling shows that.
func (t timing) inputBound(starved bool) *result.Finding {
	hidden := !t.onGPU && !starved && (t.decodes() || t.augments()) && t.gain >= hiddenInputRatio
	if t.waitPercent < inputBoundPercent && !hidden {
		return nil
	}
	why, next := t.waited(), "Try "+t.inputCure()
	if t.waitPercent < inputBoundPercent {
		why = "In this run preparing batches took the cores from the arithmetic"
	}
	if t.gain >= quotedGainRatio {
		why += fmt.Sprintf("; with input taken away it does %s, against %s",
			t.run.Unit().Speed(t.run.InUnits(*t.run.CeilingSamplesPerSecond)), text.Figure(t.run.SpeedIn(t.Segment)))
		next = fmt.Sprintf("Up to %.1fx with %s", t.gain, t.inputCure())
	}
	if t.onGPU {
		next += "; a faster GPU would not help"
	}
	return &result.Finding{Kind: kindInputBound, Why: why + ".", Next: next + "."}
}

func (t timing) inputWait() *result.Finding {
	if t.waitPercent < inputMentionPercent {
		return nil
	}
	return &result.Finding{Kind: kindInputWait, Why: t.waited() + ".", Next: "There is a little to gain from " + t.inputCure() + "."}
}

// inputCure names only what this run does not have yet.
func (t timing) inputCure() string {
	cores := int(t.run.Machine.Cores)
	var cures []string
	switch {
	case t.decodes():
		return "`--pipeline cached`, if the images fit in RAM"
	case t.onGPU && t.run.Data.Images && t.Pipeline != "device":
		return "`--pipeline device`, if the images fit on the GPU"
	case t.run.Config.Workers < cores && t.Pipeline != "device":
		cures = append(cures, fmt.Sprintf("`--workers %d`", cores))
	default:
		cures = append(cures, "a machine with more or faster cores")
	}
	if t.augments() {
		cures = append(cures, "`--augment none`")
	}
	return strings.Join(cures, " or ")
}

func (t timing) decodes() bool { return t.Pipeline == "stream" && t.run.Data.NeedsDecoding }

func (t timing) augments() bool { return t.Augment != "none" }

// deviceBound says what limits a run that does not wait for input, or why the evidence on a GPU does not tell.
func (t timing) deviceBound() *result.Finding {
	if !t.onGPU {
		if t.busyPercent >= deviceBusyPercent {
			return cmp.Or(t.memoryBound(), t.computeBound("", t.cpuCure()))
		}
		return nil
	}
	if finding := cmp.Or(t.communicationBound(), t.memoryBound()); finding != nil {
		return finding
	}
	gpu := usedGPU(t.run)
	sms, ofPeak := number.Value(gpu.MeanSMActivityPercent), t.percentOfPeak()
	if slack := t.slack(gpu); slack != "" {
		if t.stepMilliseconds >= longStepMilliseconds {
			return t.inconclusive(slack+", yet a step takes "+text.Seconds(t.stepMilliseconds/1000)+", so the batch is not too small",
				"Look for other work on this machine with `gpubench-tui watch`, then run again.")
		}
		return &result.Finding{
			Kind: kindLaunchBound,
			Why: fmt.Sprintf("In this run a batch of %s is too small for the GPU: a step takes %s, and %s.",
				text.Count(t.run.Config.Batch), text.Seconds(t.stepMilliseconds/1000), slack),
			Next: t.batchCure() + "; a faster GPU would gain little.",
		}
	}
	if !t.readsMoreThanItComputes() && (t.stepMilliseconds >= longStepMilliseconds || sms >= manySMsPercent || ofPeak >= lowPeakPercent) {
		return t.computeBound(t.peakNote()+t.bandwidthNote(), "The GPU is the limit, so a faster one would help.")
	}
	running := "the GPU was at work " + text.Percentage(min(100*t.BusySeconds/t.Seconds, 100))
	if gpu.MeanUtilizationPercent != nil {
		running = "a kernel ran " + text.Percentage(*gpu.MeanUtilizationPercent)
	}
	next := "Run it on another GPU, and set the two side by side with `gpubench-tui compare`."
	if t.largerBatch() > t.run.Config.Batch {
		next = t.batchCure() + "; if the speed rises, the GPU had room."
	}
	return t.inconclusive(fmt.Sprintf("%s of the time, at %s/s%s, in steps of %s, which shows neither a full GPU nor one that lacks work",
		running, text.FLOP(t.flopsPerSecond), t.peakNote()+t.bandwidthNote(), text.Seconds(t.stepMilliseconds/1000)), next)
}

// inconclusive is silent while a run is too short to be trusted, which has its own warning.
func (t timing) inconclusive(why, next string) *result.Finding {
	if t.Seconds < trustedSeconds {
		return nil
	}
	return inconclusive(why, next)
}

// communicationBound needs a run of one segment, since the time is not kept for each.
func (t timing) communicationBound() *result.Finding {
	share := 100 * t.run.Seconds.Communication / t.run.Seconds.Train
	if len(t.run.Segments) > 1 || !(share >= communicationPercent) {
		return nil
	}
	return &result.Finding{
		Kind: kindCommunicationBound,
		Why:  fmt.Sprintf("In this run the GPUs spent %s of the time adding up their gradients.", text.Percentage(share)),
		Next: t.batchCure() + "; fewer GPUs or a faster link between them would waste less.",
	}
}

// slack gives the evidence, if any, that a GPU which has input still lacks work.
// Time that input took is allowed for in each figure.
func (t timing) slack(gpu result.GPU) string {
	fed := 1 - t.waitPercent/100
	utilization, sms := number.Value(gpu.MeanUtilizationPercent), number.Value(gpu.MeanSMActivityPercent)
	ofPeak := t.percentOfPeak()
	switch {
	case t.busyPercent < deviceBusyPercent:
		return fmt.Sprintf("the GPU waits for the next one to be launched %s of the time", text.Percentage((100-t.busyPercent)*fed))
	case utilization/fed < kernelGapsPercent:
		return fmt.Sprintf("a kernel is running only %s of the time", text.Percentage(utilization))
	case sms/fed < fewSMsPercent:
		return fmt.Sprintf("only %s of the multiprocessors have work", text.Percentage(sms))
	case sms >= manySMsPercent || ofPeak >= lowPeakPercent:
		return ""
	case t.stepMilliseconds < tinyStepMilliseconds || t.stepMilliseconds < shortStepMilliseconds && ofPeak < lowPeakPercent:
		return fmt.Sprintf("it reaches only %s/s%s", text.FLOP(t.flopsPerSecond), t.peakNote()+t.bandwidthNote())
	}
	return ""
}

// percentOfPeak is of the fp32 peak at any precision, since it is only to show that the GPU has work. For a GPU
// with no known peak, it takes a core to do one multiply-add in each cycle of the top clock.
func (t timing) percentOfPeak() float64 {
	if peak, known := t.run.Device.Peaks["fp32"]; known {
		return 100 * t.flopsPerSecond / peak.FLOPsPerSecond
	}
	var cores, megahertz *float64
	if i := slices.IndexFunc(t.run.GPUs, isUsed); i >= 0 && i < len(t.run.Machine.GPUs) {
		if count := t.run.Machine.GPUs[i].CUDACores; count != nil {
			cores, megahertz = new(float64(*count)), t.run.GPUs[i].MaxClockMegahertz
		}
	}
	each := t.flopsPerSecond / float64(1+strings.Count(t.Device, "+")) // of cuda:0+1
	return number.Value(number.Of(100 * each / (2e6 * number.Value(cores) * number.Value(megahertz))))
}

func (t timing) peakNote() string {
	ofPeak, precision := number.Value(t.MFUPercent), t.run.Config.Precision
	if precision == "fp32" {
		ofPeak = t.percentOfPeak()
	}
	if !(ofPeak >= 0) {
		return ""
	}
	if t.PeakDerived {
		precision = "derived " + precision
	}
	return fmt.Sprintf(" (%s of its %s peak)", smallShare(ofPeak), precision)
}

func smallShare(percent float64) string {
	if percent < 1 {
		return "under 1%"
	}
	return text.Percentage(percent)
}

func (t timing) computeBound(note, next string) *result.Finding {
	return &result.Finding{
		Kind: kindComputeBound,
		Why: fmt.Sprintf("In this run the %s was at work %s of the time, at %s/s%s.",
			t.device(), text.Percentage(min(100*t.BusySeconds/t.Seconds, 100)), text.FLOP(t.flopsPerSecond), note),
		Next: next,
	}
}

// cpuCure hedges, since readings do not show all that can keep CUDA from a GPU, such as CUDA_VISIBLE_DEVICES.
func (t timing) cpuCure() string {
	machine := t.run.Machine
	switch cores := int(machine.Cores); {
	case !older(machine.CUDAVersion, nvlib.LeastCUDAMajor) && slices.ContainsFunc(machine.GPUs, maybeUsable):
		return "The CPU is the limit; if `gpubench-tui doctor` passes the GPU, try `--device cuda`."
	case t.Threads < cores:
		return fmt.Sprintf("The CPU is the limit; try `--threads %d`.", cores)
	case len(machine.GPUs) > 0:
		return "The CPU is the limit, and `gpubench-tui doctor` says why the GPU cannot be used."
	}
	return "The CPU is the limit, so more cores or a GPU would help."
}

func maybeUsable(gpu monitor.GPUDevice) bool {
	return gpu.UUID != "" && !older(gpu.ComputeCapability, nvlib.LeastComputeMajor)
}

// older says whether a version, such as "11.4", is known to come before a major one.
func older(version *string, major float64) bool {
	value, err := strconv.ParseFloat(*cmp.Or(version, new("")), 64)
	return err == nil && value < major
}

func (t timing) largerBatch() int {
	if t.run.Unit() == result.GeneratedTokens { // whose streams need no data
		return 4 * t.run.Config.Batch
	}
	samples := t.run.Data.TrainSamples
	if t.run.Config.Mode == "predict" && t.run.Data.TestSamples > 0 {
		samples = t.run.Data.TestSamples
	}
	return min(4*t.run.Config.Batch, samples)
}

func (t timing) batchCure() string {
	if batch := t.largerBatch(); batch > t.run.Config.Batch {
		return fmt.Sprintf("Try `--batch %d`", batch)
	}
	return "The batch holds all the data, so a cheaper GPU would do"
}
