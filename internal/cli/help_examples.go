package cli

import "strings"

// example is a command line, without the program's name, and what it is for.
type example struct{ purpose, arguments string }

// examples lays them out so that they can be pasted into a shell. Kong leaves indented lines as they are.
func examples(list ...example) string {
	help := "Examples:\n"
	for _, e := range list {
		line := strings.TrimSpace(programName + " " + strings.ReplaceAll(e.arguments, "\n", " \\\n      "))
		help += "\n  # " + e.purpose + "\n  " + line + "\n"
	}
	return help
}

var raceExample = example{
	"Race this machine and two that ssh can reach, and compare their costs",
	"cats-dogs --augment none,full --pipeline stream,auto\n--workers 1 --host local,t4,v100 --price t4=0.75,v100=3.06",
}

func (commands) Help() string {
	return examples(
		example{"Open the console. Enter trains MNIST, which is built in", ""},
		example{"Is this rented machine what I was sold?", "check --expect 8xH100"},
		example{"CPU against GPU, without a console", "run mnist --device cpu,cuda"},
		raceExample,
		example{"Why is my own program slow?", "watch -- python train.py"},
		example{"What works on this machine?", "doctor"},
	) + "\nWith no command, it takes a preset and the flags that console --help lists."
}

func (consoleCommand) Help() string {
	return examples(
		example{"Choose in the form; Enter starts, and ? lists the keys", ""},
		example{"Start at once, with a model that fills a GPU", "resnet-50 --start"},
		raceExample,
	)
}

func (runCommand) Help() string {
	return examples(
		example{"One epoch of MNIST, on a GPU if there is one", "run"},
		example{"CPU against GPU", "run mnist --device cpu,cuda"},
		example{"Does augmenting my photos starve the GPU?", "run cats-dogs --data photos/ --augment none,full --duration 30s"},
		example{"What would training GPT-2 on 10 billion tokens cost here?", "run gpt2 --price 2.40 --job-size 10B"},
		example{"How fast does it generate, for one user and for many?", "run llama-1b --mode generate --batch 1,32"},
		example{"Which of two machines is cheaper?", "run resnet-50 --host t4,v100 --price t4=0.75,v100=3.06"},
		example{"A rented machine, as its site prints it, with a page to share", "run resnet-50 --host 'ssh -p 2222 root@10.0.0.5'\n--price 2.40 --output report.html"},
		example{"Write a result to compare on another machine", "run resnet-50 --duration 30s --price 3.06 --json v100.json"},
	)
}

func (watchCommand) Help() string {
	return examples(
		example{"The GPUs and the host, live", "watch"},
		example{"Run a program, and say what holds it back", "watch -- python train.py"},
		example{"The same, with a page to share", "watch --output report.html -- python train.py"},
		example{"Judge a minute of one that is already running", "watch --pid 4321 --duration 1m"},
		example{"One reading, for a script", "watch --once --json -"},
	)
}

func (historyCommand) Help() string {
	return examples(
		example{"List the runs, with the ids that compare takes", "history"},
		example{"This week's runs of one workload", "history --preset resnet-50 --since 7d"},
		example{"Delete two runs", "history --delete 20261225-1130 20261225-1142"},
		example{"Take them all to another machine", "history --json runs.json"},
	)
}

func (compareCommand) Help() string {
	return examples(
		example{"The latest command's runs, against those of the one before", "compare last~1 last"},
		example{"Two runs from history, by the beginnings of their ids", "compare 20261225-1130 20261225-1142"},
		example{"Result files of the machines named t4 and v100, with prices", "compare t4.json v100.json --price t4=0.75,v100=3.06"},
		example{"A page to share", "compare t4.json v100.json --output report.html"},
		example{"Fail if a change cost more than 5% of the speed", "compare before.json after.json --fail-slower 5"},
	)
}

func (presetsCommand) Help() string {
	return examples(
		example{"List the workloads", "presets"},
		example{"Would this batch fit?", "presets resnet-50 --batch 128"},
		example{"Start a model of your own, for run mine.toml", "presets mnist --toml > mine.toml"},
	)
}

func (dataCommand) Help() string {
	return examples(
		example{"Download a dataset ahead of a run", "data fashion-mnist"},
		example{"See your photos, one folder for each class, as the model will", "data photos/ --augment full --preview sheet.png"},
		example{"Check a CSV file", "data readings.csv --label-column state"},
		example{"Check a text, as a transformer will read it", "data novel.txt --preset shakespeare"},
	)
}

func (checkCommand) Help() string {
	return examples(
		example{"This machine, in a minute", "check"},
		example{"Is it what was sold? With a report for a refund request", "check --expect 8xH100 --path /workspace --output refund.md"},
		example{"Which of two machines gives more for its price?", "check --host a100,h100 --price a100=1.30,h100=2.40"},
	)
}

func (doctorCommand) Help() string {
	return examples(
		example{"Check the driver, the GPUs and their libraries", "doctor"},
		example{"The same on a machine that ssh can reach", "doctor --host v100"},
		example{"The same, for a script", "doctor --json -"},
	)
}

func (selftestCommand) Help() string {
	return examples(
		example{"Check every device before you trust its results", "selftest"},
		example{"Only the second GPU", "selftest --device cuda:1"},
	)
}

func (helpCommand) Help() string {
	return examples(
		example{"List the commands", "help"},
		example{"The flags of run, with examples", "help run"},
	)
}

func (completionCommand) Help() string {
	return examples(
		example{"bash: then put `source ~/.gpubench-tui.bash` in ~/.bashrc", "completion bash > ~/.gpubench-tui.bash"},
		example{"zsh: then put `source ~/.gpubench-tui.zsh` in ~/.zshrc, after compinit", "completion zsh > ~/.gpubench-tui.zsh"},
		example{"fish: put this line in ~/.config/fish/config.fish", "completion fish | source"},
	)
}
