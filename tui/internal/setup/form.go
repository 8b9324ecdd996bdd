package setup

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gpubench-tui/internal/limits"
	"gpubench-tui/tui/internal/words"
)

// The fields that the form treats apart. All but the first are flags' names.
const (
	presetField    = "preset"
	dataField      = "data"
	augmentField   = "augment"
	deviceField    = "device"
	precisionField = "precision"
	threadsField   = "threads"
	hostField      = "host"
	priceField     = "price"
)

// Besides the names of devices, the device field may list these.
const (
	allGPUs   = "cuda:all"
	oneThread = "cpu:1"
	noDevice  = "none"
)

// lengthFields together say when a run stops.
var lengthFields = []string{"duration", "epochs", "steps", "target-accuracy"}

// resultFields say how a result is kept, and nothing of the job.
var resultFields = []string{"name", priceField, "currency", "job-size", "no-history", "linger"}

// choices holds each field's text. An empty one leaves the choice to the preset or the machine.
type choices map[string]string

// Flag is one of run's, as tui.Flag describes it.
type Flag struct {
	Name, Help, Value string
	Switch            bool
	Default           string
}

// Options is what the command line gives the form, as tui.Options describes it.
type Options struct {
	Preset string
	Flags  []Flag
	Start  bool
}

// form is a run command in the making.
type form struct {
	flags  []Flag
	values choices
	// threads is how many the CPU has, unless the field says otherwise.
	threads int
	// recalled is set while the values are last time's, and the user has changed none.
	recalled bool
}

// newForm holds what the user gave. What was remembered counts only if that says
// nothing of the job, so that flags mean just what they mean to run.
func newForm(options Options, remembered choices) form {
	given := choices{presetField: options.Preset}
	f := form{flags: options.Flags, values: choices{"duration": "60s"}, threads: limits.Threads()}
	for _, flag := range f.flags {
		given[flag.Name] = flag.Value
	}
	maps.DeleteFunc(given, func(_, value string) bool { return value == "" })

	ofJob := func(name string) bool { return !slices.Contains(resultFields, name) }
	if f.recalled = len(remembered) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(given)), ofJob); f.recalled {
		f.values = maps.Clone(remembered)
	}
	if given.length() != "" || given[promptField] != "" { // a prompt is answered once
		f.values.setLength(nil)
	}
	maps.Copy(f.values, given)
	f.values[presetField] = cmp.Or(f.values[presetField], "mnist")
	return f
}

// length spells the limits that are set.
func (c choices) length() string {
	var parts []string
	for _, name := range lengthFields {
		switch value := c[name]; {
		case value == "":
		case name == "duration":
			parts = append(parts, value)
		case name == "target-accuracy":
			parts = append(parts, "accuracy "+value)
		case value == "1":
			parts = append(parts, "1 "+strings.TrimSuffix(name, "s"))
		default:
			parts = append(parts, value+" "+name)
		}
	}
	return strings.Join(parts, " or ")
}

func (c choices) setLength(to choices) {
	for _, name := range lengthFields {
		c[name] = to[name]
	}
}

func (c choices) drop(names []string) {
	for _, name := range names {
		delete(c, name)
	}
}

func (c choices) list(name string) []string {
	return strings.FieldsFunc(c[name], func(r rune) bool { return r == ',' })
}

// remote says whether the run is for other machines too, whose devices and files are not known here.
func (c choices) remote() bool {
	return slices.ContainsFunc(c.list(hostField), func(host string) bool { return !strings.EqualFold(strings.TrimSpace(host), "local") })
}

// commands returns the arguments of run. It takes two commands to give one
// thread to the CPU alone, since run tries every combination of its lists.
func (f form) commands() [][]string {
	devices := f.values.list(deviceField)
	others := slices.DeleteFunc(slices.Clone(devices), func(name string) bool { return name == oneThread })
	threads := f.values[threadsField]
	switch {
	case len(others) == len(devices):
		return [][]string{f.arguments(others, threads)}
	case len(others) == 0:
		return [][]string{f.arguments([]string{words.CPU}, "1")}
	case slices.Equal(others, []string{words.CPU}) && !f.values.remote():
		return [][]string{f.arguments(others, cmp.Or(threads, fmt.Sprint(f.threads))+",1")}
	}
	cpuOnly := form{flags: f.flags, values: maps.Clone(f.values)}
	cpuOnly.values["kernels"], cpuOnly.values[precisionField] = "", "" // which are meant for the GPUs
	return [][]string{f.arguments(others, threads), cpuOnly.arguments([]string{words.CPU}, "1")}
}

func (f form) arguments(devices []string, threads string) []string {
	values := maps.Clone(f.values)
	values[deviceField], values[threadsField] = strings.Join(devices, ","), threads
	var arguments []string
	for _, flag := range f.flags {
		switch value := values[flag.Name]; {
		case value == "":
		case flag.Switch:
			arguments = append(arguments, "--"+flag.Name)
		case strings.HasPrefix(value, "-"):
			arguments = append(arguments, "--"+flag.Name+"="+value)
		default:
			arguments = append(arguments, "--"+flag.Name, value)
		}
	}
	preset := values[presetField]
	if strings.HasPrefix(preset, "-") {
		preset = "./" + preset
	}
	return append([]string{preset}, arguments...)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// words is the commands as a shell takes them.
func (f form) words() []string {
	var all []string
	for _, arguments := range f.commands() {
		all = append(all, "&&", "gpubench-tui", "run")
		for _, word := range arguments {
			if !plainWord.MatchString(word) {
				word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
			}
			all = append(all, word)
		}
	}
	return all[1:]
}

func (f form) commandLine() string { return strings.Join(f.words(), " ") }

// fault is an error, with the field that it is shown beside.
type fault struct{ field, message string }

var flagInMessage = regexp.MustCompile(`--([a-z-]+)`)

// blame gives an error to the first flag that it names and that is set, or else to a field.
func (f form) blame(err error, otherwise string) fault {
	if err == nil {
		return fault{}
	}
	message := err.Error()
	if strings.HasPrefix(message, "cannot use cuda") {
		return fault{deviceField, message}
	}
	for _, match := range flagInMessage.FindAllStringSubmatch(message, -1) {
		if name := match[1]; f.values[name] != "" {
			return fault{name, strings.TrimPrefix(message, "--"+name+": ")}
		}
	}
	return fault{otherwise, message}
}
