//go:build asmgen

package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestCommittedFilesAreFresh(t *testing.T) {
	files, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	for name, fresh := range files {
		committed, err := os.ReadFile(filepath.Join("..", name))
		if err != nil || !bytes.Equal(committed, fresh) {
			t.Errorf("%s is stale (%v): run go generate in its folder", name, err)
		}
	}
}

// avo notes above each function the extensions that its instructions need.
func TestKernelsNeedOnlyWhatIsDetected(t *testing.T) {
	assembly, err := os.ReadFile(filepath.Join("..", "vector_amd64.s"))
	if err != nil {
		t.Fatal(err)
	}
	functions := regexp.MustCompile(`// Requires: (.*)\nTEXT ·(\w+)`).FindAllStringSubmatch(string(assembly), -1)
	if all := bytes.Count(assembly, []byte("\nTEXT ")); len(functions) != all {
		t.Fatalf("%d of %d functions say what they need", len(functions), all)
	}
	for _, function := range functions {
		needs, name := function[1], function[2]
		detected := []string{"MMX+", "SSE", "AVX", "AVX2", "FMA3"} // AVX2 implies those before it
		if strings.HasSuffix(name, avx512.name) {
			detected = append(detected, "AVX512F", "AVX512DQ", "AVX512VL")
		}
		for extension := range strings.SplitSeq(needs, ", ") {
			if !slices.Contains(detected, extension) {
				t.Errorf("%s needs %s, which vectorSets does not ask for", name, extension)
			}
		}
	}
}
