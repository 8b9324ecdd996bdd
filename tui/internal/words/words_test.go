package words

import (
	"testing"
)

func TestASentenceMayBeginWithAnyLetter(t *testing.T) {
	if got := Sentence("été.csv is empty"); got != "Été.csv is empty." {
		t.Error(got)
	}
}
