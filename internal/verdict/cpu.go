package verdict

import (
	"fmt"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// cpuStarved says what kept a job from the cores that it wanted, if anything did.
// The job's own threads, input workers included, are never counted against it.
func cpuStarved(run result.Run, wantedCores float64) *result.Finding {
	host, cores := run.Host, run.Machine.Cores
	load, own := number.Value(host.MeanCPUPercent), number.Value(host.MeanOwnCores)
	stolen, throttled := number.Value(host.MeanStolenPercent), number.Value(host.MeanQuotaThrottledPercent)
	others := load/100*cores - own
	if stolen > 0 { // which counts as load
		others -= load / 100 * cores * stolen / 100
	}
	found := func(next, why string, figures ...any) *result.Finding {
		return &result.Finding{Kind: kindCPUStarved, Why: fmt.Sprintf(why, figures...), Next: next}
	}
	switch {
	case !sampled(run) || wantedCores <= 0:
		return nil
	case load >= coresFullPercent && 100*others/cores >= othersCPUPercent && 100*own/min(wantedCores, cores) < gotCoresPercent:
		return found("Find the other processes with `top` and stop them, or take a machine with more cores.",
			"Other processes took %.1f of the %s, and this job got %.1f.", others, coreCount(cores), own)
	case throttled >= quotaThrottledPercent:
		return found("Raise the quota, as with `docker run --cpus` or a pod's CPU limit.",
			"A quota of %s withheld %s of the CPU time that was wanted.", coreCount(cores), text.Percentage(throttled))
	case stolen >= stolenPercent:
		return found("Take an instance with dedicated cores, not a shared or burstable one.",
			"The hypervisor stole %s of the CPU time that was wanted.", text.Percentage(stolen))
	}
	return nil
}

func coreCount(cores float64) string {
	if cores == float64(int(cores)) {
		return text.Plural(int(cores), "core")
	}
	return fmt.Sprintf("%.3g cores", cores)
}
