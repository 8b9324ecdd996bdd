package main

import (
	"bytes"
	"os"
	"path/filepath"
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
