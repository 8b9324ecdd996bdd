package cuda

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/lib/nccl"
	"gpubench-tui/engine/internal/cuda/replicas"
	"gpubench-tui/engine/internal/cuda/session"
	"gpubench-tui/engine/internal/cuda/tune"
)

// ncclBytes is an allowance for what NCCL takes on each GPU, which it does not tell beforehand.
const ncclBytes = 512 << 20

// Group is several GPUs that train one model together. A program's passes are those of one GPU.
type Group struct{ members []*tune.Tuner }

var (
	_ backend.Device  = (*Group)(nil)
	_ backend.Chooser = (*Group)(nil)
)

// Join makes a group of two or more different GPUs, or says how to get NCCL.
func Join(devices []Device) (*Group, error) {
	if err := nccl.Load(); err != nil {
		return nil, err
	}
	g := &Group{}
	for _, d := range devices {
		g.members = append(g.members, d.tuner)
	}
	slices.SortFunc(g.members, func(a, b *tune.Tuner) int { return a.GPU.Ordinal - b.GPU.Ordinal })
	return g, nil
}

// Info implements backend.Device. Its UUID is the first GPU's, and its memory the smallest's.
func (g *Group) Info() backend.Info {
	info := Device{g.members[0]}.Info()
	info.Cards = nil
	var ordinals, models []string
	for _, tuner := range g.members {
		member := Device{tuner}.Info()
		ordinals, info.UUIDs = append(ordinals, strconv.Itoa(tuner.GPU.Ordinal)), append(info.UUIDs, member.UUID)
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
	for i, tuner := range g.members {
		if i == 0 || tuner.GPU.Properties.Name != g.members[i-1].GPU.Properties.Name { // like GPUs plan alike
			if own, err = session.Need(tuner, program); err != nil {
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
	for _, tuner := range g.members {
		free, err := tuner.GPU.FreeBytes()
		if err != nil {
			return 0, tuner.GPU.Blame(err)
		}
		least = min(least, free)
	}
	return least, nil
}

// Choice implements backend.Chooser. Each GPU chooses for itself, and what any of them uses counts.
func (g *Group) Choice(program backend.Program) (all backend.Choice, err error) {
	for _, tuner := range g.members {
		own, err := tuner.Choice(program)
		if err != nil {
			return own, err
		}
		if own.KernelProblem != "" {
			own.KernelProblem += " on " + tuner.GPU.Name()
		}
		all = backend.Choice{
			Precision: cmp.Or(all.Precision, own.Precision),
			CuDNN:     cmp.Or(all.CuDNN, own.CuDNN), CuBLASLt: cmp.Or(all.CuBLASLt, own.CuBLASLt), CuDNNMissing: own.CuDNNMissing, CuBLASLtMissing: own.CuBLASLtMissing,
			LibraryProblem: cmp.Or(all.LibraryProblem, own.LibraryProblem), KernelProblem: cmp.Or(all.KernelProblem, own.KernelProblem),
		}
	}
	return all, nil
}

// Open implements backend.Device.
func (g *Group) Open(ctx context.Context, program backend.Program) (backend.Backend, error) {
	opened, err := replicas.Open(ctx, g.members, program)
	if err != nil {
		return nil, err
	}
	return opened, nil
}
