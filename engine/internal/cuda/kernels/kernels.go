// Package kernels holds the CUDA kernels: their sources, and the PTX that
// go generate compiles from them and the binary embeds.
package kernels

import (
	"bytes"
	"embed"
	"fmt"
)

//go:generate go run ./compile . ptx

//go:embed ptx/*.ptx
var modules embed.FS

// Find returns the name and the PTX of the module that holds a kernel.
func Find(kernel string) (name, ptx string, err error) {
	files, err := modules.ReadDir("ptx")
	if err != nil {
		return "", "", err
	}
	for _, file := range files {
		text, err := modules.ReadFile("ptx/" + file.Name())
		if err != nil {
			return "", "", err
		}
		if bytes.Contains(text, []byte(".entry "+kernel+"(")) {
			return file.Name(), string(text), nil
		}
	}
	return "", "", fmt.Errorf("there is no CUDA kernel %s", kernel)
}
