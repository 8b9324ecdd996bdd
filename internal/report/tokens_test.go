package report

import (
	"regexp"
	"strings"
	"testing"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/result"
)

const (
	ofTokens = `{"id": "1", "name": "vm", "config": {"preset": "gpt2", "mode": "train", "device": "cuda:0", "augment": "none", "tokens_per_sample": 1000},
	"data": {"source": "a.txt", "train_samples": 90, "test_samples": 10, "vocabulary": 65, "characters": true},
	"seconds": {"total": 12, "train": 10}, "steps": 50, "samples": 500, "samples_per_second": 50, "tokens_per_second": 50000,
	"ceiling_samples_per_second": 55, "mfu_percent": 40, "test_loss": 1.88, "cost": {"per_hour": 3.6}, "projection": {"size": 1000000},
	"series": {"training": [{"train_seconds": 10, "samples": 500, "loss": 2, "samples_per_second": 50}]}}`

	generated = `{"id": "2", "name": "vm", "config": {"preset": "gpt2", "mode": "generate", "device": "cuda:0", "load": "w.safetensors",
		"tokens_per_sample": 1, "prompt_tokens": 6, "new_tokens": 20, "temperature": 0.8},
	"seconds": {"total": 3, "train": 2}, "samples": 800, "samples_per_second": 400, "tokens_per_second": 400, "bandwidth_percent": 62.5,
	"latency": {"median_seconds": 0.0025, "p99_seconds": 0.003, "first_token_seconds": 0.012}, "prompt": "ROMEO:", "text": "\nBut soft",
	"series": {"training": [{"train_seconds": 2, "samples": 800, "samples_per_second": 400}]}}`
)

func TestATransformerIsShownInTokensEverywhere(t *testing.T) {
	says(t, Text(compare.Of(decode(ofTokens))), "50,000 tokens/s, 0.02 per million tokens.", "context 1,000", "50 (500,000 tokens)",
		"a.txt, a vocabulary of 65 characters", "ceiling 55,000 tokens/s", "MFU 40.0%", "20.0 s and a cost of 0.02 for 1M tokens")
	says(t, HistoryText(decode(ofTokens)), "Tokens/s MFU Time Loss Cost Per million", "50,000 40.0% 12.0 s 1.88 0.0120 0.02")

	many := decode(ofTokens, ofTokens, ofTokens, ofTokens, ofTokens, ofTokens)
	for i := range many {
		many[i].Name, many[i].Config.Batch = string(rune('a'+i/2)), 8<<(i%2)
	}
	steered := decode(ofTokens)
	steered[0].Segments = []result.Segment{{Augment: "none"}, {Augment: "none"}}
	steered[0].Segments[1].SamplesPerSecond = new(7.0)
	says(t, Text(compare.Of(steered)), "Segment 2 7,000 tokens/s")
	for _, runs := range [][]result.Run{decode(ofTokens), decode(generated), many, steered} {
		for _, format := range []string{"text", "markdown", "html"} {
			output := strings.ToLower(string(Formats[format](compare.Of(runs))))
			if regexp.MustCompile(`samples/s|million samples|>samples<`).MatchString(output) || strings.Contains(output, "augment") || !strings.Contains(output, "tokens/s") {
				t.Errorf("%s:\n%s", format, output)
			}
		}
	}
}

func TestNoRowColumnOrAxisMixesUnits(t *testing.T) {
	c := compare.Of(decode(full, ofTokens))
	says(t, Text(c), "Samples/s 2,000 n/a Tokens/s n/a 50,000", "Cost per million 0.125 n/a Cost per million tokens n/a 0.02", "No lane is the fastest")
	says(t, asHTML(c), "<figcaption>Throughput, samples/s", "<figcaption>Throughput, tokens/s", ">50k<")
	row := readCSV(c)[1]
	if row["tokens_per_second"] != "50000" || row["cost_per_million_tokens"] != "0.02" || row["samples_per_second"] != "" || row["cost_per_million_samples"] != "" {
		t.Error(row)
	}
}

func TestGenerationEndsWithItsText(t *testing.T) {
	runs := decode(generated)
	output := Text(compare.Of(runs))
	says(t, output, "a prompt of 6 tokens, 20 new tokens, temperature 0.8", "generating 2.00 s", "Bandwidth 62.5%", "12.0 ms to the first token")
	if !strings.HasSuffix(string(output), "\nGenerated text\n\nROMEO:\nBut soft\n") || strings.Contains(string(asHTML(compare.Of(runs))), "Training loss") {
		t.Error(string(output))
	}
	runs[0].Config.Load = ""
	says(t, Text(compare.Of(runs)), "The weights are random")
	if runs[0].Prompt = ""; len(Passages(compare.Of(runs))) > 0 {
		t.Error("noise that nobody asked for is shown")
	}
}

func TestGeneratedTextStaysText(t *testing.T) {
	runs := decode(generated)
	runs[0].Prompt, runs[0].Text = "=\x1b[2J", new("\a\r\u202e\n=1+1\n- <b>*x*{{y}}\n\n    z")
	c := compare.Of(runs)
	for format, want := range map[string]string{
		"text":     "=\\x1b[2J\\a\\r\\u202e\n=1+1\n- <b>*x*{{y}}\n\n    z\n",
		"markdown": "\n> &#61;1+1  \n> &#45; &lt;b&gt;\\*x\\*&#123;&#123;y}}  \n>   \n> &#32;   z  \n",
		"html":     "\\u202e\n=1&#43;1\n- &lt;b&gt;*x*{{y}}\n\n    z</div>",
		"csv":      ",'=\\x1b[2J,\"\\a\\r\\u202e\n'=1+1\n'- <b>",
		"json":     `"text": "\u0007\r\u202e\n=1+1`,
	} {
		if output := string(Formats[format](c)); !strings.Contains(output, want) || strings.ContainsAny(output, "\x1b\a\r\u202e") {
			t.Errorf("%s lacks %q:\n%s", format, want, output)
		}
	}
}
