package remote

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"gpubench-tui/internal/version"
)

// programs has what is sent to a host of each architecture.
var programs = map[string]func() program{
	"amd64": sync.OnceValue(func() program { return programFor("amd64") }),
	"arm64": sync.OnceValue(func() program { return programFor("arm64") }),
}

// programFor is this program if it could use the GPUs of such a host, and else its companion.
func programFor(architecture string) program {
	if version.HasCgo() && runtime.GOARCH == architecture {
		return readProgram(ownFile)
	}
	own, err := os.Executable()
	if err != nil {
		return unsendable(fmt.Errorf("cannot find this program's folder: %w", err))
	}
	return companion(own, architecture)
}

// companion is the build for an architecture that lies beside a program, or beside the file that a link to it names.
func companion(own, architecture string) program {
	if target, err := filepath.EvalSymlinks(own); err == nil {
		own = target
	}
	path := filepath.Join(filepath.Dir(own), "gpubench-tui-linux-"+architecture)
	var fault string
	switch info, err := buildinfo.ReadFile(path); {
	case errors.Is(err, fs.ErrNotExist):
		fault = "is missing"
	case err != nil:
		fault = "cannot be read as a program"
	case !version.IsCompanion(info, architecture):
		fault = "is another build"
	default:
		return readProgram(path)
	}
	return unsendable(fmt.Errorf("the host is %s, and %s, which would be sent to it, %s; put the binary of version %s there, "+
		"from the linux-%[1]s archive, or install that version on the host in ~/.local/bin", architecture, path, fault, version.String()))
}
