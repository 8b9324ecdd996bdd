package report

import (
	"bytes"
	"strings"
	"testing"

	"gpubench-tui/internal/compare"
)

const inHalf = `{"name": "vm", "samples_per_second": 4000, "mfu_percent": 12.5, "peak_derived": true, "steps": 900, "skipped_steps": 7,
	"config": {"device": "cuda:0", "precision": "fp16", "kernels": "cudnn", "cublaslt": "12.8.4", "flops_per_sample": 2000000000},
	"cost": {"per_hour": 0.9}, "projection": {"size": 1000000000}}`

func TestEveryFormatHasMFUAndLabelsAProjection(t *testing.T) {
	says(t, Text(compare.Of(decode(inHalf))), "cudnn kernels (cuBLASLt 12.8.4), fp16", "900, 7 skipped in fp16",
		"Arithmetic 8.00 TFLOP/s, MFU 12.5% of the derived fp16 peak", "Projected 2.89 days and a cost of 62.50 for 1B samples")

	c := compare.Of(decode(inHalf, full))
	for _, format := range []string{"text", "markdown", "html"} {
		says(t, Formats[format](c), "8.00 TFLOP/s", "12.5%", "derived", "skipped in fp16", "Projected time", "2.89 days", "for 1B samples", "Projected cost", "62.50")
	}
	says(t, asJSON(c), `"mfu_percent": 12.5`, `"projection_seconds": 250000`, `"projection": { "size": 1000000000, "seconds": 250000, "cost": 62.5 }`)
	rows := bytes.Split(asCSV(c), []byte("\n"))
	for i, want := range []string{",notes," + strings.Join(lastColumns, ","), ",8000000000000,12.5,true,7,,12.8.4,1000000000,250000,62.5,,,,,,,,,,,,,", ",,,false,,,,,,,,,,,,,,,,,,,"} {
		if !bytes.HasSuffix(rows[i], []byte(want)) {
			t.Errorf("row %d does not end with %s: %s", i, want, rows[i])
		}
	}
}

func TestSegmentsHaveTheirPrecisionAndMFU(t *testing.T) {
	says(t, Text(compare.Of(decode(`{"name": "vm", "config": {"flops_per_sample": 1000000000}, "projection": {"size": 5000}, "segments": [
		{"device": "cuda:0", "precision": "fp32", "samples_per_second": 1000, "mfu_percent": 50},
		{"device": "cuda:0", "precision": "fp16", "samples_per_second": 3000, "mfu_percent": 0.02, "skipped_steps": 1}]}`))),
		"on cuda:0, fp32; 1.00 TFLOP/s, MFU 50.0% of the fp32 peak",
		"(3.00x the first) on cuda:0, fp16; 3.00 TFLOP/s, MFU <0.1% of the fp16 peak, 1 step skipped", "Projected n/a for 5k samples")
}
