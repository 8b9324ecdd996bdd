package verdict

// Every threshold stands here, and in docs/dev/verdicts.md under the same name. A
// test keeps the two equal, so each is a plain number.
const (
	leastTimedSeconds   = 1
	leastTimedSteps     = 3
	leastSampledSeconds = 2

	inputMentionPercent = 5
	inputBoundPercent   = 20
	hiddenInputRatio    = 1.5
	quotedGainRatio     = 1.1

	deviceBusyPercent = 75
	kernelGapsPercent = 60
	fewSMsPercent     = 30
	manySMsPercent    = 60
	lowPeakPercent    = 10
	halfPeakRatio     = 1.5

	memoryBoundPercent = 40
	lowFLOPsPerByte    = 2.5
	uncachedMebibytes  = 128

	tinyStepMilliseconds  = 0.5
	shortStepMilliseconds = 2
	longStepMilliseconds  = 20

	idleGPUPercent       = 5
	communicationPercent = 25

	leastSlowdownSamples = 3
	slowdownTimePercent  = 10
	fullClockPercent     = 90
	coolCelsius          = 70
	coolClockPercent     = 50
	powerCapTimePercent  = 50
	powerCapClockPercent = 33.3
	loweredCapPercent    = 95

	oddClockPercent   = 85
	oddActivityPoints = 25
	oddPowerPercent   = 65
	oddCelsius        = 15
	oddLeastCelsius   = 80

	// BusyBeforePercent is the utilization from which a GPU is busy before a job.
	BusyBeforePercent   = 20
	heldBeforeGibibytes = 1
	desktopBusyPercent  = 60
	tenantTimePercent   = 25
	tenantMemoryPercent = 25

	stolenPercent         = 20
	quotaThrottledPercent = 20
	coresFullPercent      = 85
	othersCPUPercent      = 20
	gotCoresPercent       = 85

	watchedIdlePercent  = 40
	watchedBusyPercent  = 80
	watchedPowerPercent = 70
	lowPowerPercent     = 30
	watchedLeastCores   = 0.5
	startUpSeconds      = 15

	leastSteadySeconds = 5
	queuedPercent      = 10
	storagePercent     = 30
	busyProcessPercent = 75
	heldUpPercent      = 25
	asleepPercent      = 40
	idleWorkerPercent  = 50
	oneThreadCores     = 1.5
	loadingPercent     = 40
	leastStackSamples  = 30
	shmFullPercent     = 80
	idleTensorPercent  = 2

	trustedSeconds = 2
	driftPercent   = 10

	skippedPercent    = 10
	leastSkippedSteps = 5
)
