package cli

import (
	"errors"
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"

	"gpubench-tui/engine"
	"gpubench-tui/internal/report"
	"gpubench-tui/internal/text"
	"gpubench-tui/presets"
)

type presetsCommand struct {
	Preset string `arg:"" optional:"" help:"A workload's name, or the path of a .toml file."`
	TOML   bool   `help:"Print its file, to start your own from."`
	Batch  count  `placeholder:"N" help:"The batch to give the memory for. Default: the preset's."`
	Device word   `default:"auto" help:"The device to give the memory for."`
}

func (c presetsCommand) Run() error {
	if c.Preset == "" {
		if c.TOML {
			return badInput(errors.New("--toml needs a preset, as in: presets mnist --toml"))
		}
		return listPresets()
	}
	preset, err := presets.Load(c.Preset)
	if err != nil {
		return badInput(err)
	}
	if c.TOML {
		_, err := fmt.Fprint(stdout, preset.TOML) // valid TOML holds no escape character
		return err
	}
	job := engine.Job{Preset: preset, Batch: int(c.Batch), Device: string(c.Device)}
	training, err := engine.Describe(job)
	if err != nil {
		return badInput(err)
	}
	job.Mode = "predict"
	prediction, err := engine.Describe(job)
	if err != nil {
		return badInput(err)
	}
	return printModel(preset, training, prediction)
}

// listPresets names a file that is at fault, and lists the others all the same.
func listPresets() error {
	rows := [][]string{{"Preset", "Parameters", "Batch", "Data", "Description"}}
	for _, name := range presets.Names() {
		preset, err := presets.Load(name)
		var d engine.Description
		if err == nil {
			d, err = engine.Describe(engine.Job{Preset: preset, Device: "cpu", Mode: "predict"})
		}
		if err != nil {
			complain(err)
			continue
		}
		rows = append(rows, []string{
			text.Safe(name), text.Count(d.Config.Parameters), fmt.Sprint(preset.Train.Batch), text.Safe(preset.Data.Source), text.Safe(preset.Description),
		})
	}
	_, err := fmt.Fprintln(stdout, report.Columns(rows, lipgloss.Left, lipgloss.Right, lipgloss.Right, lipgloss.Left))
	return err
}

func printModel(preset presets.Preset, training, prediction engine.Description) error {
	fmt.Fprintf(stdout, "%s\n\n", text.Safe(strings.TrimSuffix(preset.Name+": "+preset.Description, ": ")))
	shape, input := imageShape, imageShape(preset.Model.Input)
	outputs, unit, unitsPerSample := fmt.Sprintf("%d classes", preset.Data.Classes), "sample", 1.0
	if context := training.Config.TokensPerSample; context > 0 {
		shape, input = tokenShape, text.Plural(context, "token")
		outputs, unit, unitsPerSample = "a vocabulary of "+text.Count(preset.Data.Classes), "token", float64(context)
	}
	rows := [][]string{{"Layer", "Type", "Output", "Parameters", "Forward"}, {"input", "", input, "", ""}}
	for _, layer := range prediction.Layers {
		var parameters, flops string
		if layer.Parameters > 0 {
			parameters = text.Count(layer.Parameters)
		}
		if layer.FLOPs > 0 {
			flops = text.FLOP(float64(layer.FLOPs))
		}
		rows = append(rows, []string{layer.Name, layer.Kind, shape(layer.Output), parameters, flops})
	}
	fmt.Fprintln(stdout, report.Columns(rows, lipgloss.Left, lipgloss.Left, lipgloss.Right))
	fmt.Fprintf(stdout, "\n%s parameters, for %s\n", text.Count(training.Config.Parameters), outputs)
	fmt.Fprintf(stdout, "%s a %s to train, %s to predict\n",
		text.FLOP(float64(training.Config.FLOPsPerSample)/unitsPerSample), unit, text.FLOP(float64(prediction.Config.FLOPsPerSample)/unitsPerSample))
	_, err := fmt.Fprintf(stdout, "%s of memory to train, %s to predict, at batch %s on %s, which has %s free\n",
		text.Bytes(float64(training.NeedBytes)), text.Bytes(float64(prediction.NeedBytes)),
		text.Count(training.Config.Batch), training.Config.Device, text.Bytes(float64(training.FreeBytes)))
	return err
}

// tokenShape is the tokens, and then the values of each.
func tokenShape(chw [3]int) string { return fmt.Sprintf("%d x %d", chw[2], chw[0]) }

func imageShape(chw [3]int) string {
	if chw[1] == 1 && chw[2] == 1 {
		return fmt.Sprint(chw[0])
	}
	return fmt.Sprintf("%d x %d x %d", chw[0], chw[1], chw[2])
}
