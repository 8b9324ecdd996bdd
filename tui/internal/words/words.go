// Package words shortens names and messages for the console.
package words

import (
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"
)

// CPU is the name of the device that is no GPU.
const CPU = "cpu"

// Sentence makes one of an error's message.
func Sentence(message string) string {
	if message == "" {
		return ""
	}
	_, size := utf8.DecodeRuneInString(message)
	return strings.ToUpper(message[:size]) + strings.TrimSuffix(message[size:], ".") + "."
}

var aside = regexp.MustCompile(` \([^()]*: [^()]*\)`)

// Brief leaves out the system's own words, which a message quotes in brackets.
func Brief(message string) string { return aside.ReplaceAllString(message, "") }

// ShortPath keeps the end of a long path, which says the most.
func ShortPath(path string) string {
	if len(path) > 24 && strings.Count(path, "/") > 1 {
		return "…/" + filepath.Base(path)
	}
	return path
}

// ShortModel leaves the maker out of a GPU's name.
func ShortModel(gpu string) string {
	return strings.TrimPrefix(strings.TrimPrefix(gpu, "NVIDIA "), "GeForce ")
}
