package engine

import (
	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/data"
	"gpubench-tui/engine/internal/models"
)

// Description is what is known of a job without reading its data. It takes the
// preset's input and class count or vocabulary, which a dataset may change.
type Description struct {
	Config Config  `json:"config"`
	Device Device  `json:"device"`
	NoGPU  string  `json:"no_gpu,omitzero"` // why device "auto" is the CPU
	Layers []Layer `json:"layers"`
	// NeedBytes is what the model takes at this batch, and FreeBytes what there
	// is: in a GPU's memory, or in RAM for the CPU and for a GPU that shares it.
	NeedBytes int64 `json:"need_bytes"`
	FreeBytes int64 `json:"free_bytes"`
}

// Layer is one layer of a model, for one sample.
type Layer struct {
	Name       string `json:"name"`
	Kind       string `json:"kind"`
	Output     [3]int `json:"output"` // channels, height, width
	Parameters int    `json:"parameters"`
	FLOPs      int64  `json:"flops"` // in the job's mode
}

// Describe checks a job's settings, device and model, and sizes it. A job that
// is too large is no error here: Run refuses it, once it knows the data.
// Its error is an ErrRefused, unless a GPU has failed.
func Describe(job Job) (Description, error) {
	d, err := describe(job)
	return d, refuse(err)
}

func describe(job Job) (Description, error) {
	job, err := job.resolve()
	if err != nil {
		return Description{}, err
	}
	model, err := job.model(models.Sample(job.Preset), job.Preset.Data.Classes)
	if err != nil {
		return Description{}, err
	}
	device, noGPU, err := deviceFor(job)
	if err != nil {
		return Description{}, err
	}
	arithmetic, _ := job.arithmeticOn(device) // deviceFor has checked it
	augment, _ := job.augmentation()          // resolve has checked it
	s := segment{
		device: device, program: program(job, arithmetic, model, job.Batch, job.Batch, job.Batch),
		feed: data.Options{Workers: job.Workers, Augment: augment}, batch: job.Batch,
	}
	d := Description{Config: s.config(job), Device: describeDevice(device), NoGPU: noGPU}
	for _, layer := range model.Layers {
		d.Layers = append(d.Layers, Layer{
			Name: layer.Name, Kind: layer.Kind, Output: [3]int{layer.Out.C, layer.Out.H, layer.Out.W},
			Parameters: layer.Parameters, FLOPs: layerFLOPs(job, layer),
		})
	}

	need, err := needAt(job.Batch, func(batch int) (backend.Memory, error) {
		return programNeed(device, program(job, arithmetic, model, batch, batch, batch))
	})
	if err != nil {
		return Description{}, err
	}
	free, err := room(device)
	d.NeedBytes, d.FreeBytes = pooled(device, need).HostBytes, free.HostBytes
	if isGPU(device) && !device.Info().SharesRAM {
		d.NeedBytes, d.FreeBytes = need.DeviceBytes, free.DeviceBytes
	}
	return d, err
}
