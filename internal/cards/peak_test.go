package cards

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

// spell gives the peaks in TFLOP/s, with a star after those that are derived.
func spell(cards ...Card) string {
	var parts []string
	peaks := Peaks(cards...)
	for _, precision := range []string{"fp32", "tf32", "fp16", "bf16"} {
		peak, known := peaks[precision]
		switch {
		case !known:
			parts = append(parts, "-")
		case peak.Derived:
			parts = append(parts, fmt.Sprintf("%.0f*", peak.FLOPsPerSecond/1e12))
		default:
			parts = append(parts, fmt.Sprintf("%.0f", peak.FLOPsPerSecond/1e12))
		}
	}
	return strings.Join(parts, " ")
}

func TestPeakOfOneCard(t *testing.T) {
	for card, want := range map[Card]string{
		{"Tesla T4", 75, 40, 1590}:                           "8 - 65 -",
		{"Tesla P100-PCIE-16GB", 60, 56, 1329}:               "10 - - -",
		{"NVIDIA H100 80GB HBM3", 90, 132, 1980}:             "67 495 989 989",
		{"NVIDIA A10", 86, 72, 1695}:                         "31 62 125 125",
		{"NVIDIA A10G", 86, 80, 1710}:                        "35* 35* 70* 70*",
		{"NVIDIA L4", 89, 58, 2040}:                          "30 60 121 121",
		{"NVIDIA L40", 89, 142, 2490}:                        "91* 91* 181* 181*",
		{"NVIDIA L40S", 89, 142, 2520}:                       "92 183 362 362",
		{"NVIDIA A40", 86, 84, 1740}:                         "37* 75* 150* 150*",
		{"NVIDIA GeForce RTX 4090", 89, 128, 3105}:           "83 83 165 165",
		{"NVIDIA GeForce RTX 4090 Laptop GPU", 89, 76, 2040}: "40* 40* 79* 79*",
		{"NVIDIA A100-SXM4-40GB MIG 1g.5gb", 80, 14, 1410}:   "3* 20* 40* 40*",
		{"NVIDIA A100-SXM4-40GB", 80, 42, 1410}:              "8* 61* 121* 121*",
		{"NVIDIA GH200 480GB", 90, 132, 1980}:                "67* 495* 989* 989*",
		{"NVIDIA GeForce GTX 1660", 75, 22, 1785}:            "5* - - -",
		{"NVIDIA T1000 8GB", 75, 14, 1395}:                   "2* - - -",
		{"NVIDIA H20", 90, 78, 1980}:                         "- - - -",
		{"NVIDIA of the future", 130, 200, 2000}:             "- - - -",
		{"NVIDIA without a clock", 80, 108, 0}:               "- - - -",
	} {
		if got := spell(card); got != want {
			t.Errorf("%v has %s, want %s", card, got, want)
		}
	}
}

func TestSeveralCardsAddUpOnlyWhatAllHave(t *testing.T) {
	t4, a10g := Card{"Tesla T4", 75, 40, 1590}, Card{"NVIDIA A10G", 86, 80, 1710}
	for want, cards := range map[string][]Card{
		"16 - 130 -":   {t4, t4},
		"43* - 135* -": {a10g, t4},
		"- - - -":      {t4, {"NVIDIA of the future", 130, 200, 2000}},
	} {
		if got := spell(cards...); got != want {
			t.Errorf("%v have %s, want %s", cards, got, want)
		}
	}
}

// A slip in the table, or a rate quoted with sparsity, breaks the proportions of the architecture.
func TestListedRatesAgreeWithDerivedOnes(t *testing.T) {
	for name, listed := range models {
		boostMHz := 1e6 * listed.fp32.value / architectures[listed.compute].fp32 / float64(listed.multiprocessors)
		card := Card{name, listed.compute, listed.multiprocessors, int(boostMHz)}
		if boostMHz < 1100 || boostMHz > 2600 {
			t.Errorf("the fp32 rate of %s needs %.0f MHz", name, boostMHz)
		}
		for _, precision := range card.Precisions() {
			got, want := listed.rate(precision), card.derive(name).rate(precision)
			if got.source == "" || !(math.Abs(got.value/want.value-1) < 0.07) {
				t.Errorf("%s has %v in %s, and %.1f is derived", name, got, precision, want.value)
			}
		}
	}
}
