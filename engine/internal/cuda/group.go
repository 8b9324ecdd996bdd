package cuda

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/lib/nccl"
)

// ncclBytes is an allowance for what NCCL takes on each GPU, which it does not tell beforehand.
const ncclBytes = 512 << 20

// Group is several GPUs that train one model together. A program's passes are those of
// one GPU, and work is dealt out in order, up to the largest of them to each.
type Group struct{ members []*Device }

var (
	_ backend.Device  = (*Group)(nil)
	_ backend.Chooser = (*Group)(nil)
)

// Join makes a group of two or more different GPUs, or says how to get NCCL.
func Join(gpus []*Device) (*Group, error) {
	if err := nccl.Load(); err != nil {
		return nil, err
	}
	return &Group{slices.SortedFunc(slices.Values(gpus), func(a, b *Device) int { return a.ordinal - b.ordinal })}, nil
}

// Info implements backend.Device. Its UUID is the first GPU's, and its memory the smallest's.
func (g *Group) Info() backend.Info {
	info := g.members[0].Info()
	info.Cards = nil
	var ordinals, models []string
	for _, d := range g.members {
		member := d.Info()
		ordinals, info.UUIDs = append(ordinals, strconv.Itoa(d.ordinal)), append(info.UUIDs, member.UUID)
		info.Cards = append(info.Cards, member.Cards...)
		if !slices.Contains(models, member.Model) {
			models = append(models, member.Model)
		}
		info.MemoryBytes, info.Unusable = min(info.MemoryBytes, member.MemoryBytes), cmp.Or(info.Unusable, member.Unusable)
	}
	info.Name, info.Model = "cuda:"+strings.Join(ordinals, "+"), strings.Join(models, " + ")
	return info
}

// Need implements backend.Device. Its DeviceBytes are for each GPU.
func (g *Group) Need(program backend.Program) (need backend.Memory, err error) {
	var own backend.Memory
	for i, d := range g.members {
		if i == 0 || d.properties.Name != g.members[i-1].properties.Name { // like GPUs plan alike
			if own, err = d.Need(program); err != nil {
				return need, err
			}
		}
		need.HostBytes, need.DeviceBytes = need.HostBytes+own.HostBytes, max(need.DeviceBytes, own.DeviceBytes+ncclBytes)
	}
	return need, nil
}

// FreeBytes implements backend.Device, for the GPU with the least.
func (g *Group) FreeBytes() (int64, error) {
	least := int64(math.MaxInt64)
	for _, d := range g.members {
		free, err := d.FreeBytes()
		if err != nil {
			return 0, d.blame(err)
		}
		least = min(least, free)
	}
	return least, nil
}

// Choice implements backend.Chooser. Each GPU chooses for itself, and what any of them uses counts.
func (g *Group) Choice(program backend.Program) (backend.Choice, error) {
	all := backend.Builtin()
	for _, d := range g.members {
		own, err := d.Choice(program)
		if err != nil {
			return own, err
		}
		if own.CuDNN != "" {
			all.Kernels, all.CuDNN = own.Kernels, own.CuDNN
		}
		if own.Precision != backend.Builtin().Precision {
			all.Precision = own.Precision
		}
		all.CuDNNMissing, all.CuDNNProblem = own.CuDNNMissing, cmp.Or(all.CuDNNProblem, own.CuDNNProblem)
	}
	return all, nil
}

// Open implements backend.Device.
func (g *Group) Open(ctx context.Context, program backend.Program) (backend.Backend, error) {
	t := &team{program: program, watchdog: time.NewTicker(watchEvery)}
	if err := t.assemble(ctx, g.members); err != nil {
		_ = t.Close() // the first error is the cause
		return nil, err
	}
	return t, nil
}

// blame says which of several GPUs an error is from.
func (d *Device) blame(err error) error {
	if earlier := fault.Load(); err == nil || earlier != nil && errors.Is(err, *earlier) { // which names its own
		return err
	}
	return fmt.Errorf("on cuda:%d, %w", d.ordinal, err)
}
