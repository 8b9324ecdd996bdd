package engine

// Phase is what a job is doing.
type Phase string

// The phases. Downloading, Paused and Finishing are off the clock.
const (
	SettingUp   Phase = "setup"
	Downloading Phase = "downloading"
	Running     Phase = "running" // training, predicting or generating
	Evaluating  Phase = "evaluating"
	Paused      Phase = "paused"
	Finishing   Phase = "finishing" // saving weights, measuring the ceiling
	Ended       Phase = "ended"
)

// Status is how a job ended.
type Status string

// The statuses.
const (
	Finished Status = "finished" // a limit was reached
	Stopped  Status = "stopped"  // its context ended
	Diverged Status = "diverged" // a loss was NaN or infinite
	Failed   Status = "failed"
)

// Event reports a job's totals so far, and whatever is new. It is plain data
// that the engine never changes afterwards. Figures that were not measured, or
// are not finite, are nil.
type Event struct {
	Phase  Phase  `json:"phase"`
	Totals Totals `json:"totals"`

	Loading *Loading `json:"loading,omitzero"`
	// Setup comes before the first step, and again when a Control starts a new segment.
	Setup    *Setup    `json:"setup,omitzero"`
	Interval *Interval `json:"interval,omitzero"`
	Score    *Score    `json:"score,omitzero"`
	Epoch    *Epoch    `json:"epoch,omitzero"`
	// Data replaces that of the Setup, when more files have proved unreadable.
	Data *Data `json:"data,omitzero"`
	// Writing is what a model of characters has just written, if the job Writes: off the clock in training, or a round of generation. It is not yet escaped.
	Writing *string `json:"writing,omitzero"`
	// Declined says why a Control was not carried out.
	Declined string `json:"declined,omitzero"`
	End      *End   `json:"end,omitzero"`
}

// Totals is a job's state at one moment.
type Totals struct {
	Seconds Seconds `json:"seconds"`
	Steps   int64   `json:"steps"`
	Samples int64   `json:"samples"`
	// Rounds counts the finished rounds of generation, which has no Epoch events.
	Rounds int `json:"rounds,omitzero"`
	// Done is the share of the job behind it, going by its nearest limit.
	Done             *float64 `json:"done"`
	RemainingSeconds *float64 `json:"remaining_seconds"`
	// Speed is that of the current segment.
	Speed       Speed      `json:"speed"`
	FirstLosses []*float64 `json:"first_losses"`
	// SkippedSteps counts the steps whose fp16 gradients overflowed, and so changed no weight. It is nil unless the job has trained in fp16.
	SkippedSteps *int64 `json:"skipped_steps,omitzero"`
}

// Seconds splits a job's time. Setup, Train and Eval add up to Total.
type Seconds struct {
	Total float64 `json:"total"`
	Setup float64 `json:"setup"`
	Train float64 `json:"train"`
	Eval  float64 `json:"eval"`
	// InputWait is the part of Train in which the device sat idle for want of a batch.
	InputWait float64 `json:"input_wait"`
	// Communication is the part of Train in which several GPUs added up their gradients.
	Communication float64 `json:"communication,omitzero"`
	// Suspended is the time for which the process was stopped, as by Ctrl-Z. It is no part of Total.
	Suspended float64 `json:"suspended,omitzero"`
}

// Speed is a throughput, with the stretch after warm-up that it was measured over.
// In generation it leaves out the passes over the prompt, unless a round has no other.
type Speed struct {
	SamplesPerSecond *float64 `json:"samples_per_second"`
	WarmUpSeconds    float64  `json:"warm_up_seconds"`
	Seconds          float64  `json:"seconds"`
	Steps            int64    `json:"steps"`
	// BusySeconds is the device's working time in the stretch, by its own clock.
	BusySeconds      float64 `json:"busy_seconds"`
	InputWaitSeconds float64 `json:"input_wait_seconds"`
	// Drift compares the stretch's later part with its earlier: -0.1 is 10% slower.
	Drift *float64 `json:"drift"`
	// GraphProblem says why a GPU launched its kernels one by one, which is slower
	// than the CUDA graph that it should have replayed. It may end with a remedy.
	GraphProblem string `json:"graph_problem,omitzero"`
}

// Loading is the progress of a long part of setup.
type Loading struct {
	What string `json:"what"`
	// Done and Total count bytes while Downloading, else samples. Total is 0 if unknown.
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
}

// Setup is what a job resolved to.
type Setup struct {
	Config Config `json:"config"`
	Device Device `json:"device"`
	Data   Data   `json:"data"`
	// NoGPU says why device "auto" is the CPU.
	NoGPU string `json:"no_gpu,omitzero"`
	// Limits are the job's, or else the preset's.
	Limits Limits `json:"limits"`
}

// Config is the work that a job does, with nothing left as "auto".
type Config struct {
	Preset       string `json:"preset"`
	Mode         string `json:"mode"`
	Parameters   int    `json:"parameters"`
	Device       string `json:"device"`
	Threads      int    `json:"threads"`
	Workers      int    `json:"workers"`
	Kernels      string `json:"kernels"`
	Precision    string `json:"precision"`
	Batch        int    `json:"batch"`
	Augment      string `json:"augment"`
	Pipeline     string `json:"pipeline"`
	Seed         uint64 `json:"seed"`
	PresetDigest string `json:"preset_digest"`
	// Vector is the instruction set of a CPU's kernels.
	Vector string `json:"vector,omitzero"`
	// Kernels is cudnn if any layer uses cuDNN or cuBLASLt. CuDNN and CuBLASLt are the versions of those that are used.
	// CuDNNMissing, CuBLASLtMissing and CuDNNProblem, which ends with a remedy, say why a GPU did without one where it might have served.
	CuDNN           string `json:"cudnn,omitzero"`
	CuBLASLt        string `json:"cublaslt,omitzero"`
	CuDNNMissing    bool   `json:"cudnn_missing,omitzero"`
	CuBLASLtMissing bool   `json:"cublaslt_missing,omitzero"`
	CuDNNProblem    string `json:"cudnn_problem,omitzero"`
	// KernelProblem names the built-in kernels that were wrong on this GPU, or did not load, and were replaced by slower ones.
	KernelProblem string `json:"kernel_problem,omitzero"`
	// FLOPsPerSample counts the convolutions and dense layers, in this mode. A transformer's follow
	// nanoGPT's formula, and in generation are those of one token at the mean position, or of the prompt if no other pass is timed.
	FLOPsPerSample int64  `json:"flops_per_sample"`
	NoShuffle      bool   `json:"no_shuffle,omitzero"`
	Load           string `json:"load,omitzero"`

	// TokensPerSample is 0 unless the model is a transformer, and then its context. In generation
	// it is 1: a sample is one new token of one stream, and a step is one pass.
	TokensPerSample int `json:"tokens_per_sample,omitzero"`
	// The rest is for generation. PromptTokens and NewTokens are those of each stream in a round.
	PromptTokens int      `json:"prompt_tokens,omitzero"`
	NewTokens    int      `json:"new_tokens,omitzero"`
	Temperature  *float64 `json:"temperature,omitzero"`
	// BytesPerStep is the weights and the cache that one GPU, or the CPU, reads in a mean pass of one token.
	BytesPerStep int64 `json:"bytes_per_step,omitzero"`
}

// Data describes a dataset.
type Data struct {
	Source       string   `json:"source"`
	TrainSamples int      `json:"train_samples"`
	TestSamples  int      `json:"test_samples"`
	Classes      []string `json:"classes"`
	Skipped      []Skip   `json:"skipped"`
	// Fingerprint hashes the files' relative names and sizes.
	Fingerprint string `json:"fingerprint"`
	// Understood says in a line how the files were read. Decoder is the version of the decoder of image files, or 0 if there
	// are none. Two versions give slightly different pixels. Records of version 1 do not name it.
	Understood string `json:"understood,omitzero"`
	Decoder    int    `json:"decoder,omitzero"`
	// ComputeOnly marks random samples, and Generated a series made from the seed.
	ComputeOnly bool `json:"compute_only,omitzero"`
	Generated   bool `json:"generated,omitzero"`
	// Images marks pictures, and NeedsDecoding those that a stream decodes or resizes in every epoch.
	Images        bool     `json:"images,omitzero"`
	NeedsDecoding bool     `json:"needs_decoding,omitzero"`
	Notes         []string `json:"notes,omitzero"`
	// Vocabulary is set for tokens, which have no Classes. Characters marks those that are the characters of a text.
	Vocabulary int  `json:"vocabulary,omitzero"`
	Characters bool `json:"characters,omitzero"`
}

// Skip is a file that could not be read.
type Skip struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Interval is the steps since the interval before.
type Interval struct {
	Samples          int64    `json:"samples"`
	Seconds          float64  `json:"seconds"`
	InputWaitSeconds float64  `json:"input_wait_seconds"`
	Loss             *float64 `json:"loss"`
	Accuracy         *float64 `json:"accuracy"`
}

// Score is the result of one pass over the whole test set.
type Score struct {
	Loss     *float64 `json:"loss"`
	Accuracy *float64 `json:"accuracy"`
}

// Epoch is one pass over the data. Its Seconds leave out evaluation.
type Epoch struct {
	Seconds      float64  `json:"seconds"`
	Samples      int64    `json:"samples"`
	Loss         *float64 `json:"loss"`
	Accuracy     *float64 `json:"accuracy"`
	TestLoss     *float64 `json:"test_loss"`
	TestAccuracy *float64 `json:"test_accuracy"`
	// Partial marks a last epoch that the job's end cut short.
	Partial bool `json:"partial,omitzero"`
}

// End is in a job's last event.
type End struct {
	Status Status `json:"status"`
	Error  string `json:"error,omitzero"`
	// Refused marks a job that Failed before it began, because of what was asked.
	Refused bool `json:"refused,omitzero"`
	// CeilingSamplesPerSecond is the last segment's speed with input taken away.
	CeilingSamplesPerSecond *float64 `json:"ceiling_samples_per_second"`
	// SecondsToAccuracy is Seconds.Total when the target accuracy was first seen.
	SecondsToAccuracy *float64 `json:"seconds_to_accuracy"`
	// Latency is measured in prediction and generation.
	Latency *Latency `json:"latency"`
	// Text is the first stream's new tokens in the last whole round of generation or, if none was whole, those so far.
	// They are characters, not yet escaped, or else the tokens' numbers with spaces between.
	Text *string `json:"text,omitzero"`
}

// Latency is a device's time for one full batch after warm-up, copying included.
// In generation, that is a pass of one token.
type Latency struct {
	MedianSeconds *float64 `json:"median_seconds"`
	P99Seconds    *float64 `json:"p99_seconds"`
	// FirstTokenSeconds is the time of generation's pass over the prompt, which gives the first token.
	FirstTokenSeconds *float64 `json:"first_token_seconds,omitzero"`
}

// Control steers a running job, between two steps. A change of Device,
// Threads, Augment, Pipeline or Precision keeps the weights, the optimizer's state and the
// place in the data, and starts a segment with a warm-up and a speed of its own.
type Control struct {
	Pause     bool   `json:"pause,omitzero"`
	Resume    bool   `json:"resume,omitzero"`
	Device    string `json:"device,omitzero"`
	Threads   int    `json:"threads,omitzero"`
	Augment   string `json:"augment,omitzero"`
	Pipeline  string `json:"pipeline,omitzero"`
	Precision string `json:"precision,omitzero"`
}
