package cli

import (
	"context"

	"gpubench-tui/internal/remote"
)

// remoteLanesCommand is what a console starts on a host.
type remoteLanesCommand struct{}

func (remoteLanesCommand) Run(ctx context.Context) (err error) {
	withRuns(func() { err = remote.Serve(ctx) })
	return err
}
