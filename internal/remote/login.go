package remote

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/runner"
	"gpubench-tui/internal/watch"
)

// loginPatience is for a login's scripts. Conda's take seconds.
const loginPatience = 20 * time.Second

// watchAsAfterLogin watches a script in the environment that its user would have at a prompt.
func watchAsAfterLogin(ctx context.Context, script runner.Script, to runner.Observer) engine.End {
	shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
	env := loginEnvironment(ctx, shell, "-l", "-i") // most .bashrc files return at once in a shell that is not interactive
	if env == nil && ctx.Err() == nil {
		to.Note(fmt.Sprintf("`%s -l -i -c` runs no command, as when its scripts start tmux or another shell. "+
			"The command lacks what they set for interactive shells only, so give its whole path if it is not found.", shell))
		if env = loginEnvironment(ctx, shell, "-l"); env == nil {
			env = os.Environ()
		}
	}
	for _, variable := range env {
		if path, found := strings.CutPrefix(variable, "PATH="); found {
			_ = os.Setenv("PATH", path) // in which this process looks for the command
		}
	}
	return watch.Script(ctx, script, to, env)
}

// loginEnvironment returns nil if the shell does not get as far as a command. What it prints is ignored, and it has no input.
func loginEnvironment(ctx context.Context, shell string, options ...string) []string {
	folder, err := os.MkdirTemp("", "gpubench-tui-login-")
	if err != nil {
		return nil
	}
	defer os.RemoveAll(folder)
	ctx, cancel := context.WithTimeout(ctx, loginPatience)
	defer cancel()
	const fileVariable = "GPUBENCH_LOGIN_FILE"
	file := filepath.Join(folder, "environment")
	login := exec.CommandContext(ctx, shell, append(options, "-c", `/usr/bin/env -0 >"$`+fileVariable+`"`)...)
	login.Env = append(os.Environ(), fileVariable+"="+file)
	login.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	login.Cancel = func() error { return syscall.Kill(-login.Process.Pid, syscall.SIGKILL) }
	_ = login.Run() // the file says whether it worked
	listed, _ := os.ReadFile(file)
	if len(listed) == 0 {
		return nil
	}
	return slices.DeleteFunc(strings.Split(string(listed), "\x00"), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"", "_", "PWD", "OLDPWD", fileVariable}, name) // those are of that shell, which may have changed folder
	})
}
