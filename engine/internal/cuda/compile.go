package cuda

import (
	"context"
	"fmt"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
)

// pass is a plan as launches.
type pass struct {
	// The body changes no state that lasts, so it can be abandoned. The update cannot.
	body, update []launch
	sizes        plan.Sizes
	cost         float64       // of all its launches
	took         time.Duration // when it last ran; 0 until then
}

// stepTensor is the Step of kernels/common.cuh: an ops.Step, then optim.Rates.
var stepTensor = &plan.Tensor{Space: plan.Step, Len: ops.StepLen + 2}

// compileAll returns a program's passes, and sizes that hold each of them.
func (d *Device) compileAll(ctx context.Context, program backend.Program) (map[plan.Pass]*pass, plan.Sizes, error) {
	passes, sizes := make(map[plan.Pass]*pass), program.Model.Sizes
	for _, key := range program.Passes {
		if err := ctx.Err(); err != nil {
			return nil, sizes, err
		}
		p, err := d.compile(program, key)
		if err != nil {
			return nil, sizes, err
		}
		passes[key] = p
		sizes.Cover(p.sizes)
	}
	return passes, sizes, nil
}

func (d *Device) compile(program backend.Program, key plan.Pass) (*pass, error) {
	lowered, err := program.Plan(key)
	if err != nil {
		return nil, err
	}
	policy, err := d.policy(program.Convolutions)
	if err != nil {
		return nil, err
	}
	nodes, p, trialLen := fuse(lowered), &pass{}, 0
	lowered.Calls = nil
	for _, n := range nodes {
		launches, err := d.launches(n)
		if err != nil {
			return nil, fmt.Errorf("layer %s: %w", n.Layer, err)
		}
		if posed, ok := policy.problemOf(n); ok {
			n.workspace(posed.workspaceLen())
			if o, _ := d.tuner.outcome(posed); policy.takes(o) {
				launches = d.viaCuDNN(n, posed, *o.algorithm)
			}
			trialLen = max(trialLen, d.newTrial(posed).elements)
		}
		p.body = append(p.body, launches...)
		lowered.Calls = append(lowered.Calls, n.Call)
	}
	lowered.Place()
	p.sizes = lowered.Sizes
	p.sizes[plan.Arena] = max(p.sizes[plan.Arena], trialLen) // so that what is planned holds the trials too
	if key.Mode == plan.Train {
		p.update = update(program.Optimizer, p.sizes)
	}
	for _, launches := range [][]launch{p.body, p.update} {
		for _, l := range launches {
			p.cost += l.cost
		}
	}
	return p, nil
}

// launches translates a node. It may give the node scratch, and let it work in place.
func (d *Device) launches(n *node) ([]launch, error) {
	switch op := n.Op.(type) {
	case ops.Conv:
		return d.conv(n, op), checkReach(op.Geometry)
	case ops.ConvInputGrad:
		return d.convInputGrad(n, op.Geometry), nil
	case ops.ConvFilterGrad:
		return d.convFilterGrad(n, op.Geometry), nil

	case ops.MaxPool:
		return pool("max_pool", op.Geometry, tensors{n.Out[0], n.In[0], n.chosen, n.gate}), checkReach(op.Geometry)
	case ops.MaxPoolGrad:
		return pool("max_pool_grad", op.Geometry, tensors{n.Out[0], n.In[0], n.In[1], n.gate}), nil
	case ops.AvgPool:
		return pool("avg_pool", op.Geometry, tensors{n.Out[0], n.In[0], nil, nil}), checkReach(op.Geometry)
	case ops.AvgPoolGrad:
		return pool("avg_pool_grad", op.Geometry, tensors{n.Out[0], n.In[0], nil, n.gate}), nil

	case ops.BiasGrad:
		return d.biasGrad(n, n.Out[0], n.In[0], op.Shape), nil
	case ops.BatchStats:
		return d.reduce(n, "batch_stats", n.Out[0], channelOp{Norm: ops.Norm{Shape: op.Shape}, x: n.In[0]}), nil
	case ops.BatchNorm:
		return d.walk(n, "batch_norm", normOp(n, op.Norm, op.ReLU, nil, nil)), nil
	case ops.BatchNormAffineGrad:
		return d.reduce(n, "affine_grad", n.Out[0], normOp(n.norm, op.Norm, n.rectified, n.In[2], nil)), nil
	case ops.BatchNormInputGrad:
		return d.walk(n, "batch_norm_grad", normOp(n.norm, op.Norm, n.rectified, n.In[0], n.In[4])), nil

	case ops.Add:
		if n.norm != nil {
			return d.walk(n, "batch_norm_add", normOp(n.norm, n.norm.Op.(ops.BatchNorm).Norm, op.ReLU, n.In[1], nil)), nil
		}
		return add(n, n.In[1], n.gate, op.ReLU), nil
	case ops.ReLUGrad:
		return add(n, nil, n.In[1], false), nil
	case ops.Dropout:
		return dropout(n, op), nil
	case ops.Concat:
		return concat(n, op), nil
	case ops.Slice:
		return []launch{copyChannels(op.In.Pixels(), op.Channels, run{n.Out[0], 0}, run{n.In[0], op.First})}, nil
	case ops.Loss:
		return loss(n, op.Scores), nil
	}
	return nil, fmt.Errorf("there is no CUDA kernel for %T", n.Op)
}

func update(optimizer optim.Config, sizes plan.Sizes) []launch {
	whole := func(space plan.Space) *plan.Tensor { return &plan.Tensor{Space: space, Len: sizes[space]} }
	params, statistics := sizes[plan.Params], sizes[plan.Running]
	if params+statistics == 0 {
		return nil
	}
	pointers := tensors{whole(plan.Params), whole(plan.Grads), nil, nil, stepTensor, whole(plan.Running), whole(plan.Stats)}
	for slot := range optimizer.Slots() {
		pointers[2+slot] = &plan.Tensor{Space: plan.Optimizer, Offset: slot * params, Len: params}
	}
	return []launch{newLaunch("update_"+string(optimizer.Kind), ceilDiv(params/4+statistics, blockThreads), pointers, struct {
		packs, statistics              uint32
		momentum, decay, epsilon, keep float32
	}{uint32(params / 4), uint32(statistics), optimizer.Momentum, optimizer.Decay, optimizer.Epsilon, 1 - ops.StatsMomentum})}
}
