package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"gpubench-tui/internal/test/terminal"
	"gpubench-tui/internal/test/testenv"
)

// leftToCI matches what needs a release's files, a package manager or another shell, or would run these tests again.
// The dist step of .ci/run does the like of each.
var leftToCI = regexp.MustCompile(`^(go test|go install|sudo|sha256sum) |completion fish`)

// commands returns the lines of a page's sh blocks, without comments, and then the whole commands in its prose.
func (p page) commands() (lines []string) {
	comment := regexp.MustCompile(`\s+# .*`)
	for line := range strings.Lines(strings.ReplaceAll(strings.Join(p.blocks("sh"), ""), "\\\n", "")) {
		lines = append(lines, strings.TrimSpace(comment.ReplaceAllString(strings.TrimPrefix(line, "!"), ""))) // a notebook's have a !
	}
	for _, span := range regexp.MustCompile("`(gpubench-tui [^`]+|ssh \\w+ true)`").FindAllStringSubmatch(p.prose(), -1) {
		lines = append(lines, span[1])
	}
	return lines
}

// A page's commands run in their order, each exactly as written, in bash on a terminal. One that would take long is
// ended once it shows that it is under way, which is after its flags, devices and memory have been accepted.
// Each run is then done again to its end, with a tiny model in the place of its own. That takes its flags to every
// device and host, and writes the files that later commands read.
func TestTheManualsCommandsRun(t *testing.T) {
	testenv.Exhaustive(t)
	for _, p := range readPages(t, usersPages...) {
		t.Run(p.path, func(t *testing.T) {
			r := newReader(t, p)
			for _, line := range p.commands() {
				if !leftToCI.MatchString(line) {
					r.follow(line)
				}
			}
			for _, preset := range p.blocks("toml") {
				if !strings.Contains(preset, "[model") {
					preset = tinyPreset + preset
				}
				r.run(0, "presets", r.write("example.toml", preset))
			}
			for _, record := range p.blocks("json") {
				r.run(0, "compare", r.write("example.json", record))
			}
		})
	}
}

func (r reader) follow(line string) {
	const laneClock, interrupted = `\d:\d\d`, 130
	is := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(line) }
	r.t.Log(line)
	switch {
	case is(`gpubench-tui run .*--host`):
		r.shell(line).interruptAt(laneClock).exits(interrupted)
		r.shell(shortened(line)).exits(0)
	case is(`gpubench-tui run `):
		r.shell(line).killAt(laneClock + `|finished`)
		r.shell(shortened(line)).exits(0)
	case is(`gpubench-tui check`):
		r.shell(line).interruptAt(`\d% \w`).exits(interrupted)
	case is(`gpubench-tui selftest`): // which is silent for a long time, unless it has a GPU to pass over
		r.shell("GPUBENCH_EMULATED_COMPUTE=37 " + line).killAt(`cuda\S* skipped`)
	case is(`gpubench-tui watch$`):
		r.shell(line).interruptAt(`Emulated GPU`).exits(0)
	case is(`--fail-slower`): // chance decides between two tiny runs
		r.shell(line).killAt(`Steady speed-up`)
	case is(`^gpubench-tui (watch|history|compare|presets|data|doctor|help|--version)\b`) || !is(`^(gpubench-tui|go run)`):
		r.shell(line).exits(0)
	default: // the console
		c := r.shell(line)
		if !is(`--start`) {
			c.showing(`Model ‹`, `parameters`).press("enter")
		}
		c.interruptAt(`s stop`).exits(0)
		if job, given := strings.CutPrefix(line, "gpubench-tui "); given {
			r.shell(shortened("gpubench-tui run " + strings.Replace(job, "--start", "", 1))).exits(0)
		}
	}
}

func (r reader) shell(line string) console {
	command := exec.CommandContext(r.t.Context(), "bash", "-c", line)
	command.Dir, command.Env = r.home, r.env
	return r.attach(command, terminal.Options{Width: 100, Height: 50, Background: smallTerminal.Background})
}

func (c console) interruptAt(pattern string) console {
	c.t.Helper()
	return c.showing(pattern).press("ctrl+c")
}

// killAt spares the wait for a stop, in which the emulator would finish a large model's kernel.
func (c console) killAt(pattern string) {
	c.t.Helper()
	c.shows(pattern)
	_ = syscall.Kill(-c.command.Process.Pid, syscall.SIGKILL) // it may have ended
	c.Wait()
}

// shortened gives a run two steps, and a tiny model of the same kind. Weights need their own model, which then goes on the CPU.
func shortened(line string) string {
	before, arguments, _ := strings.Cut(line, "gpubench-tui run ")
	preset, flags, _ := strings.Cut(arguments, " ")
	switch {
	case strings.Contains(flags, ".safetensors"):
		flags += " --device cpu"
	case regexp.MustCompile(`^(gpt2|llama|shakespeare)`).MatchString(preset):
		preset = "tiny-gpt.toml"
	default:
		preset = "tiny-cnn.toml"
	}
	if !strings.Contains(flags, "--steps") {
		flags += " --steps 2"
	}
	return before + "gpubench-tui run " + preset + " " + flags
}
