package watch

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// checkDir refuses a folder that a command cannot start in, which the system would report as a missing command.
func checkDir(dir string) error {
	if dir == "" {
		return nil
	}
	info, err := os.Stat(dir)
	switch {
	case err != nil:
		err = errors.Unwrap(err)
	case !info.IsDir():
		err = unix.ENOTDIR
	default:
		err = unix.Access(dir, unix.X_OK)
	}
	if err != nil {
		return fmt.Errorf("--dir: cannot start in %q (%w); name a folder on the machine that runs the command, since no file is copied there", dir, err)
	}
	return nil
}
