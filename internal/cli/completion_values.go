package cli

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"gpubench-tui/engine"
	"gpubench-tui/internal/history"
	"gpubench-tui/internal/home"
	"gpubench-tui/internal/report"
	"gpubench-tui/internal/text"
	"gpubench-tui/presets"
)

// valuesOf offers the values of a flag or an argument. The word at the cursor is head and then typed.
func valuesOf(value *kong.Value, head, typed string) offer {
	var listed []string
	if value.Flag != nil && value.IsSlice() {
		end := strings.LastIndexByte(typed, ',') + 1
		head, listed = head+typed[:end], strings.Split(typed[:end], ",")
	}
	offered := offer{files: takesFile(value)}
	for _, c := range choicesFor(value) {
		// A name with an escape sequence, a tab or a new line must not reach the shell.
		if text.Safe(c.word) == c.word && !slices.Contains(listed, c.word) {
			offered.choices = append(offered.choices, choice{head + c.word, c.about})
		}
	}
	return offered
}

var filePlaceholder = regexp.MustCompile(`^(FILE|PATH|SOURCE|PRESET)`)

func takesFile(value *kong.Value) bool {
	if value.Flag == nil {
		return value.Enum == "" && value.Name != "id"
	}
	return filePlaceholder.MatchString(value.Flag.PlaceHolder)
}

// choicesFor goes by the name of a flag or an argument, which means the same in every command.
// It does not ask which GPUs there are, since waking the driver takes seconds.
func choicesFor(value *kong.Value) []choice {
	var names []string
	switch value.Name {
	case "run":
		return append([]choice{{"last", "The latest command's runs"}, {"last~1", "The runs of the command before"}}, savedRuns()...)
	case "delete", "id":
		return savedRuns()
	case "name":
		names = savedNames()
	case "since":
		names = []string{"today", "yesterday", "1h", "7d"}
	case "currency":
		names = []string{"€", "£", "¥", "CHF"} // the default is one that a shell would expand
	case "preset":
		names = presets.Names()
	case "data", "source":
		names = engine.Datasets()
	case "host":
		names = append(sshHosts(), "local")
	case "device":
		names = []string{"auto", "cpu", "cuda", "cuda:all"}
	case "mode":
		names = []string{"train", "predict", "generate"}
	case "augment":
		names = presets.AugmentNames()
	case "pipeline":
		names = []string{"auto", "stream", "cached", "device"}
	case "kernels":
		names = []string{"auto", "builtin", "cudnn"}
	case "precision":
		names = presets.PrecisionNames()
	case "format":
		names = slices.Sorted(maps.Keys(report.Formats))
	case "shell":
		names = value.EnumSlice()
	}
	var choices []choice
	for _, name := range names {
		choices = append(choices, choice{word: name})
	}
	return choices
}

func savedRuns() (choices []choice) {
	listing, _ := history.List() // the history command says what is wrong with it
	for _, run := range listing.Runs {
		about := strings.Join(strings.Fields(run.Name+" "+run.Config.Preset+" "+run.Config.Device), " ")
		choices = append(choices, choice{run.ID, text.Safe(about)})
	}
	return choices
}

func savedNames() (names []string) {
	listing, _ := history.List() // the history command says what is wrong with it
	for _, run := range listing.Runs {
		if run.Name != "" && !slices.Contains(names, run.Name) {
			names = append(names, run.Name)
		}
	}
	return names
}

var (
	sshHostLine = regexp.MustCompile(`(?im)^[ \t]*Host[ \t=]+([^#\n]*)`)
	plainHost   = regexp.MustCompile(`^\w[\w.-]*$`)
)

// sshHosts returns the hosts that ~/.ssh/config itself names, without its patterns.
func sshHosts() (hosts []string) {
	config, _ := os.ReadFile(filepath.Join(home.Folder(), ".ssh", "config")) // many have none
	for _, line := range sshHostLine.FindAllStringSubmatch(string(config), -1) {
		hosts = append(hosts, strings.Fields(line[1])...)
	}
	return slices.DeleteFunc(hosts, func(host string) bool { return !plainHost.MatchString(host) })
}
