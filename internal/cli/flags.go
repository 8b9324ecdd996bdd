package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/history"
	"gpubench-tui/internal/result"
	"gpubench-tui/presets"
)

// runFlags is what the console and the run command both take.
type runFlags struct {
	Preset string `arg:"" optional:"" help:"A workload's name, or the path of a .toml file. Default: mnist."`

	Device   []word  `group:"lanes" placeholder:"auto" help:"auto, cpu, cuda, one GPU as in cuda:1, or several together: cuda:0+1, cuda:all."`
	Mode     []word  `group:"lanes" placeholder:"train" help:"train, predict, or generate (a transformer writes, with a key-value cache)."`
	Batch    []count `group:"lanes" placeholder:"N" help:"Samples in a step. Default: the preset's. In generate, streams at once. Default: 1."`
	Threads  []count `group:"lanes" placeholder:"N" help:"CPU threads. Default: the usable cores."`
	Workers  []count `group:"lanes" placeholder:"N" help:"Threads that prepare batches. Default: as --threads."`
	Augment  []word  `group:"lanes" placeholder:"none" help:"none, flip or full. Default: the preset's."`
	Pipeline []word  `group:"lanes" placeholder:"auto" help:"auto, stream (decode every epoch), cached (decode once) or device (held on the GPU)."`

	Kernels   []word `group:"lanes" placeholder:"auto" help:"A GPU's convolutions and dense layers: auto (the fastest for each), builtin, or cudnn (with cuBLASLt)."`
	Precision []word `group:"lanes" placeholder:"auto" help:"A GPU's arithmetic: auto, fp32, tf32, bf16, fp16, or mixed (the card's best). A CPU's is always fp32."`

	Host []destination `group:"lanes" placeholder:"local" help:"Machines that run the lanes at the same time: ssh destinations, [NAME=]'ssh -p PORT USER@HOST', and local for this one."`
	lingerFlag

	Data        string `group:"data" placeholder:"SOURCE" help:"A dataset's name, a folder or a CSV file; for a transformer, a .txt file or a .bin file of tokens. Default: the preset's."`
	TestData    string `group:"data" placeholder:"PATH" help:"A separate test set."`
	LabelColumn string `group:"data" placeholder:"NAME" help:"The column of a CSV file that holds the class."`
	NoShuffle   bool   `group:"data" help:"Take the samples in their own order."`
	Seed        uint64 `group:"data" default:"1" help:"Seed of the weights, the order, dropout, augmentation and sampling."`

	Prompt      string   `group:"generate" placeholder:"TEXT" help:"What a model of characters goes on from; with no limit given, once. Default: random tokens."`
	Tokens      count    `group:"generate" placeholder:"N" help:"New tokens in each stream. Default: 256, or as many as the context has room for."`
	Temperature *float64 `group:"generate" placeholder:"1" help:"Divides the logits before a token is drawn; 0 takes the likeliest."`

	Epochs         count  `group:"length" placeholder:"N" help:"Passes over the data, or rounds of generation."`
	Steps          *int64 `group:"length" placeholder:"N" help:"Batches; 0 only evaluates."`
	Duration       span   `group:"length" placeholder:"30s" help:"Training time."`
	TargetAccuracy share  `group:"length" placeholder:"98%" help:"Test accuracy, checked after each epoch."`
	NoEval         bool   `group:"length" help:"Do not score the test set."`
	Repeat         count  `group:"length" placeholder:"N" help:"Run each lane N times, interleaved."`

	Save    string  `group:"results" placeholder:"FILE" help:"Write the weights at the end, as safetensors."`
	Load    string  `group:"results" placeholder:"FILE" help:"Start from saved weights."`
	Price   prices  `group:"results" placeholder:"PER_HOUR" help:"This machine's hourly price, for costs. With --host: HOST=PER_HOUR,..."`
	JobSize jobSize `group:"results" placeholder:"SIZE" help:"Project the time and cost of a job of so many samples, or tokens for a transformer, such as 10M or 1.5B."`
	resultFlags
}

// resultFlags says how results are labelled and where they go.
type resultFlags struct {
	Currency  currency `group:"results" placeholder:"$" help:"The sign or code of the price's currency."`
	Name      string   `group:"results" placeholder:"TEXT" help:"This machine's name in results. Default: its host name."`
	JSON      string   `group:"results" placeholder:"FILE" help:"Write the result as JSON; - is stdout."`
	Output    string   `group:"results" placeholder:"FILE" help:"Write a report too, by its ending: .txt, .md, .csv, .json or .html."`
	NoHistory bool     `group:"results" help:"Do not save the result in history."`
	ASCII     bool     `group:"results" help:"Draw with ASCII characters only."`
}

const maxRuns = 1000

// jobs returns one job for each combination of the list flags, the last flag changing fastest.
func (f runFlags) jobs() ([]engine.Job, error) {
	preset, err := presets.Load(cmp.Or(f.Preset, "mnist"))
	if err != nil {
		return nil, badInput(err)
	}
	runs := float64(max(f.Repeat, 1))
	for _, values := range []int{len(f.Mode), len(f.Batch), len(f.Augment), len(f.Pipeline), len(f.Workers), len(f.Device), len(f.Threads)} {
		runs *= float64(max(values, 1))
	}
	runs *= float64(max(len(f.Kernels), 1) * max(len(f.Precision), 1) * max(len(f.Host), 1))
	switch {
	case runs > maxRuns:
		return nil, badInput(fmt.Errorf("these flags make %.0f runs, and the limit is %d; list fewer values or repeats", runs, maxRuns))
	case runs > 1 && f.Save != "":
		return nil, badInput(errors.New("--save holds the weights of one run, and these flags make several; list one value for each"))
	}

	jobs := []engine.Job{{
		Preset: preset, Data: f.Data, TestData: f.TestData, LabelColumn: f.LabelColumn,
		NoEval: f.NoEval, NoShuffle: f.NoShuffle, Seed: f.Seed, Save: f.Save, Load: f.Load,
		Limits: engine.Limits{
			Epochs: int(f.Epochs), Steps: f.Steps, Duration: time.Duration(f.Duration), TargetAccuracy: float64(f.TargetAccuracy),
		},
	}}
	jobs = cross(jobs, f.Mode, func(j *engine.Job, v word) { j.Mode = string(v) })
	for i := range jobs {
		if job := &jobs[i]; job.Mode == "generate" || !slices.Contains(f.Mode, "generate") { // with no such lane, they are refused
			job.Prompt, job.Tokens, job.Temperature = f.Prompt, int(f.Tokens), f.Temperature
		}
	}
	jobs = cross(jobs, f.Batch, func(j *engine.Job, v count) { j.Batch = int(v) })
	jobs = cross(jobs, f.Augment, func(j *engine.Job, v word) { j.Augment = string(v) })
	jobs = cross(jobs, f.Pipeline, func(j *engine.Job, v word) { j.Pipeline = string(v) })
	jobs = cross(jobs, f.Workers, func(j *engine.Job, v count) { j.Workers = int(v) })
	jobs = cross(jobs, f.Device, func(j *engine.Job, v word) { j.Device = string(v) })
	jobs = cross(jobs, f.Threads, func(j *engine.Job, v count) { j.Threads = int(v) })
	return f.crossKernels(jobs), nil
}

// crossKernels leaves alone a CPU lane that is there to be compared with a GPU's.
func (f runFlags) crossKernels(jobs []engine.Job) (crossed []engine.Job) {
	besideGPU := slices.ContainsFunc(f.Device, func(device word) bool { return device != "cpu" })
	for _, job := range jobs {
		lanes := []engine.Job{job}
		if job.Device != "cpu" || !besideGPU {
			lanes = cross(lanes, f.Kernels, func(j *engine.Job, v word) { j.Kernels = string(v) })
			lanes = cross(lanes, f.precisionsOn(job.Device), func(j *engine.Job, v word) { j.Precision = string(v) })
		}
		crossed = append(crossed, lanes...)
	}
	return crossed
}

// precisionsOn gives the CPU one lane for all the precisions that are fp32 there. It keeps the others, to be refused.
func (f runFlags) precisionsOn(device string) []word {
	if len(f.Precision) < 2 || !f.isCPU(device) {
		return f.Precision
	}
	isFP32 := func(precision word) bool { return precision == "auto" || precision == "fp32" || precision == "mixed" }
	if others := slices.DeleteFunc(slices.Clone(f.Precision), isFP32); len(others) > 0 {
		return others
	}
	return f.Precision[:1]
}

// isCPU says whether a device is the CPU on every host. It may wake the driver.
func (f runFlags) isCPU(device string) bool {
	if cmp.Or(device, "auto") != "auto" || len(f.Host) > 0 {
		return device == "cpu"
	}
	return !slices.ContainsFunc(engine.Devices(), func(d engine.Device) bool { return d.Name != "cpu" && d.Unusable == "" })
}

func cross[T any](jobs []engine.Job, values []T, set func(*engine.Job, T)) []engine.Job {
	if len(values) == 0 {
		return jobs
	}
	var crossed []engine.Job
	for _, job := range jobs {
		for _, value := range values {
			set(&job, value)
			crossed = append(crossed, job)
		}
	}
	return crossed
}

// plan returns the jobs that each host is to run, and the rest that a session needs.
func (f runFlags) plan() ([]engine.Job, bench.Options, error) {
	options := bench.Options{Name: f.machineName(), Repeat: int(f.Repeat), JobSize: int64(f.JobSize), Keep: f.keep()}
	jobs, err := f.jobs()
	if err != nil {
		return nil, options, err
	}
	options.Hosts, err = machineFlags{f.Host, f.Price, f.lingerFlag, f.resultFlags}.hosts()
	return jobs, options, badInput(err)
}

// check refuses, before any lane starts, what would stop a later one or lose the results.
func (f runFlags) check(jobs []engine.Job, options bench.Options) error {
	for _, job := range jobs {
		if _, err := options.Describe(job); err != nil {
			return badInput(err)
		}
	}
	inputs := []string{f.Preset, f.Data, f.TestData}
	return cmp.Or(spares("--save", f.Save, inputs...), f.checkFiles(append(inputs, f.Save, f.Load)...))
}

func (f resultFlags) keep() func(result.Run) error {
	if f.NoHistory {
		return nil
	}
	return history.Save
}

func (f resultFlags) currency() string { return cmp.Or(string(f.Currency), result.DefaultCurrency) }

func (f resultFlags) machineName() string {
	host, _ := os.Hostname() // which is empty on an error
	return cmp.Or(f.Name, host, "local")
}
