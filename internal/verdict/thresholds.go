package verdict

// Every threshold of a finding stands here. docs/dev/verdicts.md gives the rules that use them.
const (
	leastTimedSeconds   = 1 // time after warm-up that any verdict on a run needs
	leastTimedSteps     = 3 // steps likewise; with fewer, a run is too-short
	leastSampledSeconds = 2 // time of readings that a rule on readings needs

	inputMentionPercent = 5   // waiting from which it is input-wait
	inputBoundPercent   = 20  // waiting from which it is input-bound
	hiddenInputRatio    = 1.5 // ceiling over speed from which a CPU is input-bound without waiting
	quotedGainRatio     = 1.1 // ceiling over speed from which the gain is quoted

	deviceBusyPercent = 75  // of the time that input did not take, a busy device works this much
	kernelGapsPercent = 60  // utilization, in that time, below which kernels have gaps
	fewSMsPercent     = 30  // SM activity below this is few multiprocessors
	manySMsPercent    = 60  // from this it is many
	lowPeakPercent    = 10  // share of the peak below which a GPU does little
	halfPeakRatio     = 1.5 // the peak in half precision over that of the run's precision, from which it is full-precision

	memoryBoundPercent = 40  // share of a GPU's bandwidth from which generating is memory-bound
	lowFLOPsPerByte    = 2.5 // where a peak is not known, less arithmetic for each byte read is nearer the memory's limit
	uncachedMebibytes  = 128 // what a CPU's step must read to be memory-bound

	tinyStepMilliseconds  = 0.5 // a shorter step is launch-bound, unless the SMs or the peak say otherwise
	shortStepMilliseconds = 2   // a shorter one that does little is too
	longStepMilliseconds  = 20  // from this a step is never launch-bound

	idleGPUPercent       = 5  // utilization below which a GPU idles
	communicationPercent = 25 // time in summing gradients from which it is communication-bound

	leastSlowdownSamples = 3    // samples that must show a reason for it to be throttled
	slowdownTimePercent  = 10   // time under heat or a hardware slowdown that is throttled
	fullClockPercent     = 90   // share of the top clock from which a GPU is not slowed, whatever it reports
	coolCelsius          = 70   // under this, a GeForce or laptop card that reports heat is not believed, since it never runs near its top clock
	coolClockPercent     = 50   // ...unless its clock is below this share of the top clock
	powerCapTimePercent  = 50   // time under the power cap that can be throttled
	powerCapClockPercent = 33.3 // ...if the clock then is below this share of the top clock
	loweredCapPercent    = 95   // ...or the cap is below this share of the GPU's default

	oddClockPercent   = 85 // share of the others' clock under which a GPU at work is the odd one out
	oddActivityPoints = 25 // likewise, points of utilization or SM activity below theirs
	oddPowerPercent   = 65 // likewise, share of their power
	oddCelsius        = 15 // likewise, degrees above their temperature
	oddLeastCelsius   = 80 // temperature under which no GPU is odd for its heat

	// BusyBeforePercent is the utilization before a run from which someone was at work.
	BusyBeforePercent   = 20
	heldBeforeGibibytes = 1  // memory in use then that confirms it, where no other process is listed
	desktopBusyPercent  = 60 // utilization then from which graphics processes no longer explain it
	tenantTimePercent   = 25 // share of the run for which another process must be listed
	tenantMemoryPercent = 25 // others' share of the GPU's memory that is shared even if they idle

	stolenPercent         = 20 // share of the CPU time wanted that a hypervisor must steal
	quotaThrottledPercent = 20 // share of it that a quota must withhold
	coresFullPercent      = 85 // load from which the cores are full
	othersCPUPercent      = 20 // share of full cores that other processes must take
	gotCoresPercent       = 85 // a job that got this share of the cores it wanted is not starved by them

	watchedIdlePercent  = 40  // idle time from which a watched program is input-bound or waiting
	watchedBusyPercent  = 80  // utilization from which its GPU is busy
	watchedPowerPercent = 70  // share of the power cap that is near it
	lowPowerPercent     = 30  // share of it below which a busy GPU does little
	watchedLeastCores   = 0.5 // it is input-bound if it uses or wants this much of a core
	startUpSeconds      = 15  // its start-up, if nothing marks the end; and how long live findings wait for its GPU to work

	leastSteadySeconds = 5   // time after start-up that a rule on its processes needs
	queuedPercent      = 10  // time queued for a core below which other processes do not starve it
	storagePercent     = 30  // time waiting for storage from which it is storage-bound
	busyProcessPercent = 75  // time running or queued from which a process is busy
	heldUpPercent      = 25  // time asleep from which the main process is held up by its workers
	asleepPercent      = 40  // time asleep from which it is waiting
	idleWorkerPercent  = 50  // time asleep from which workers keep up
	oneThreadCores     = 1.5 // a program that uses more cores is not just one busy process
	loadingPercent     = 40  // share of py-spy's samples in a DataLoader that is input-bound
	leastStackSamples  = 30  // ...and the samples that this needs
	shmFullPercent     = 80  // share of /dev/shm in use that is shm-full
	idleTensorPercent  = 2   // tensor activity below which a busy GPU is in full-precision

	trustedSeconds = 2  // less time after warm-up is too-short
	driftPercent   = 10 // change of speed that is drifting

	skippedPercent    = 10 // share of the fp16 steps that must be skipped for skipped-steps
	leastSkippedSteps = 5  // ...and their least number, since a few are skipped while the loss scale settles
)
