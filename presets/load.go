package presets

import (
	"embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gpubench-tui/internal/home"
)

//go:embed builtin/*.toml
var builtinFiles embed.FS

// builtinNames has the CNNs and then the transformers, each from the smallest workload to the largest.
var builtinNames = []string{
	"mnist", "mnist-keras", "cats-dogs", "sensor", "inception-v3", "resnet-50",
	"shakespeare-small", "shakespeare", "gpt2", "llama-1b",
}

const (
	extension    = ".toml"
	maxFileBytes = 1 << 20
)

// Names lists the built-in presets, and then those in the user's presets folder.
func Names() []string {
	names := slices.Clone(builtinNames)
	for _, path := range userFiles() {
		name := nameOf(path)
		if slices.Contains(builtinNames, strings.ToLower(name)) {
			name = path // a built-in name always means the built-in work
		}
		names = append(names, name)
	}
	return names
}

// Load reads a preset by one of its Names, or from the path of a .toml file.
func Load(nameOrPath string) (Preset, error) {
	if name := strings.ToLower(nameOrPath); slices.Contains(builtinNames, name) {
		text, err := builtinFiles.ReadFile("builtin/" + name + extension)
		if err != nil {
			return Preset{}, err
		}
		return Parse(name+extension, text)
	}
	if isPresetFile(nameOrPath) || strings.ContainsRune(nameOrPath, filepath.Separator) {
		return loadFile(nameOrPath)
	}
	for _, path := range userFiles() {
		if strings.EqualFold(nameOf(path), nameOrPath) {
			return loadFile(path)
		}
	}
	return Preset{}, fmt.Errorf("there is no preset %q; use %s, or the path of a .toml file",
		nameOrPath, strings.Join(Names(), ", "))
}

func loadFile(path string) (Preset, error) {
	file, err := os.Open(path)
	if err != nil {
		return Preset{}, fmt.Errorf("cannot read the preset: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return Preset{}, fmt.Errorf("cannot read the preset: %w", err)
	}
	return Parse(path, text)
}

func userFiles() []string {
	folder := filepath.Join(home.Config(), "presets")
	entries, _ := os.ReadDir(folder) // most users have no such folder
	var paths []string
	for _, entry := range entries {
		if isPresetFile(entry.Name()) && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

func isPresetFile(path string) bool { return strings.EqualFold(filepath.Ext(path), extension) }

func nameOf(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }
