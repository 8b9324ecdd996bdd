package cli

import (
	"cmp"
	"os"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/history"
	"gpubench-tui/internal/result"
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
	return cmp.Or(refuseOverwrite("--save", f.Save, inputs...), f.checkFiles(append(inputs, f.Save, f.Load)...))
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
