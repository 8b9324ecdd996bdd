package cli

import (
	"strings"
	"testing"
)

func TestPrecisionsMakeOneLaneOnTheCPU(t *testing.T) {
	for flags, want := range map[string]string{
		"--device cpu,cuda --precision bf16,fp16,mixed": "cpu/ cuda/bf16 cuda/fp16 cuda/mixed",
		"--device cpu --precision mixed,fp32,auto":      "cpu/mixed",
		"--device cpu --precision fp32,bf16":            "cpu/bf16", // which the engine refuses
		"--host t4 --precision fp32,mixed":              "/fp32 /mixed",
	} {
		jobs, _, err := parseRun(strings.Fields(flags))
		var lanes []string
		for _, job := range jobs {
			lanes = append(lanes, job.Device+"/"+job.Precision)
		}
		if got := strings.Join(lanes, " "); err != nil || got != want {
			t.Errorf("%s makes %s, want %s: %v", flags, got, want, err)
		}
	}
}

func TestGenerationsFlagsGoToItsLanes(t *testing.T) {
	jobs, _, err := parseRun(strings.Fields("shakespeare --mode train,generate --prompt To,be --tokens 9 --temperature 0"))
	if err != nil || len(jobs) != 2 {
		t.Fatal(jobs, err)
	}
	if j := jobs[0]; j.Prompt != "" || j.Tokens != 0 || j.Temperature != nil {
		t.Errorf("training has %q, %d and %v", j.Prompt, j.Tokens, j.Temperature)
	}
	if j := jobs[1]; j.Prompt != "To,be" || j.Tokens != 9 || j.Temperature == nil || *j.Temperature != 0 {
		t.Errorf("generation has %q, %d and %v", j.Prompt, j.Tokens, j.Temperature)
	}
}
