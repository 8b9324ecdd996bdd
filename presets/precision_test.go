package presets

import (
	"strings"
	"testing"
)

// Results compare across releases only while these stay as in 0.2.0.
func TestBuiltInPresetsKeepTheirDigests(t *testing.T) {
	for name, want := range map[string]string{
		"mnist": "5b286529c4319756", "mnist-keras": "7f3ad233c2d999d4", "cats-dogs": "2bd812c00fae9a7c",
		"sensor": "01a688a12743fa22", "inception-v3": "3e17d8523bc3ba28", "resnet-50": "6917b6cb81142d63",
	} {
		if preset, err := Load(name); err != nil || preset.Digest() != want {
			t.Errorf("%s has the digest %s, want %s: %v", name, preset.Digest(), want, err)
		}
	}
}

func TestTrainPrecision(t *testing.T) {
	const text = "[model]\nbuiltin = \"resnet-50\"\n[train]\n"
	plain := mustParse(t, text).Digest()
	for written, want := range map[string]string{"auto": "", "fp32": "fp32", "tf32": "tf32", "BF16": "bf16", "fp16": "fp16", "mixed": "mixed"} {
		preset := mustParse(t, text+`precision = "`+written+`"`)
		if preset.Train.Precision != want || (preset.Digest() == plain) != (want == "") {
			t.Errorf("%s gives %q and the digest %s, against %s without it", written, preset.Train.Precision, preset.Digest(), plain)
		}
	}
	_, err := Parse("my.toml", []byte(text+`precision = "fp8"`))
	if want := `line 4: [train]: unknown precision "fp8"; use auto, fp32, tf32, bf16, fp16, mixed`; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("fp8 gives %v", err)
	}
}
