// Command gpubench-tui trains real models on the CPU and on NVIDIA GPUs, shows
// the run live beside the hardware's readings, and says what holds it back.
package main

import (
	"os"

	"gpubench-tui/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
