package words

import (
	"testing"
)

func TestASentenceMayBeginWithAnyLetter(t *testing.T) {
	if got := Sentence("été.csv is empty"); got != "Été.csv is empty." {
		t.Error(got)
	}
}

func TestAShortHostKeepsWhatTellsItApart(t *testing.T) {
	for host, want := range map[string]string{
		"me@gpu-vm":                  "me@gpu-vm",
		"ubuntu@203.0.113.105":       "203.0.113.105",
		"root@203.0.113.105:22001":   "203.0.113…:22001",
		"me@gpu-17.eu-west.example":  "gpu-17.eu-west.…",
		"ssh://gpu.example.com:2222": "gpu.exampl…:2222",
	} {
		if got := ShortHost(host); got != want {
			t.Errorf("%s becomes %s, want %s", host, got, want)
		}
	}
}
