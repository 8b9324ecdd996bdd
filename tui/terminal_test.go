package tui

import (
	"testing"
)

func TestNeedsASCII(t *testing.T) {
	for _, test := range []struct {
		env  map[string]string
		want bool
	}{
		{nil, false},
		{map[string]string{"LANG": "C"}, false},
		{map[string]string{"LANG": "de_DE.utf8@euro"}, false},
		{map[string]string{"LANG": "en_US.ISO-8859-1"}, true},
		{map[string]string{"LANG": "C.UTF-8", "LC_ALL": "ja_JP.eucJP"}, true},
		{map[string]string{"LANG": "zh_CN.GBK", "LC_CTYPE": "C.UTF-8"}, false},
		{map[string]string{"LANG": "C.UTF-8", "TERM": "linux"}, true},
	} {
		if got := needsASCII(func(name string) string { return test.env[name] }); got != test.want {
			t.Errorf("%v: got %v", test.env, got)
		}
	}
}
