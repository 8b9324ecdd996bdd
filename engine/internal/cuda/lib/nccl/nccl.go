// Package nccl adds up buffers across the GPUs of this process, with a libnccl.so.2 that it opens at run time.
//
//nolint:gocritic // dupSubExpr takes the pointer checks that cgo generates for mistakes
package nccl

/*
#cgo LDFLAGS: -ldl
#cgo noescape call_ncclCommGetAsyncError
#cgo nocallback call_ncclCommGetAsyncError
#include <stdlib.h>
#include "library.h"
*/
import "C"

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/internal/nvlib"
	"gpubench-tui/internal/text"
)

// Load finds and opens NCCL, once. Its error says how to get it.
func Load() error { return load() }

var load = sync.OnceValue(func() error {
	found, err := nvlib.Find(context.Background(), nvlib.NCCL, 0)
	if errors.Is(err, nvlib.ErrNotFound) {
		return fmt.Errorf("several GPUs need NCCL, and there is no libnccl.so.2; %s", nvlib.InstallNCCL)
	}
	if err == nil {
		divertLog()
		err = open(found.Path)
	}
	if err != nil {
		return fmt.Errorf("several GPUs need NCCL, and %s; %s", text.Safe(err.Error()), nvlib.RepairNCCL)
	}
	return nil
})

func open(path string) error {
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	var why [512]C.char
	if C.open_library(name, &why[0], C.size_t(len(why))) == 0 {
		return fmt.Errorf("%s does not work: %s", path, C.GoString(&why[0]))
	}
	return nil
}

func check(call string, status C.uint) error {
	if status == C.API_ncclSuccess {
		return nil
	}
	remedy := "run with NCCL_DEBUG=INFO and NCCL_DEBUG_FILE=nccl.log to see more"
	switch status {
	case C.API_ncclUnhandledCudaError:
		remedy += ": a GPU may have failed or be out of memory, or this NCCL may be for a newer driver or GPU"
	case C.API_ncclSystemError:
		remedy += ": a container may need a larger /dev/shm, as with --shm-size=1g"
	}
	return fmt.Errorf("NCCL error %d in %s: %s%s; %s", status, call, text.Safe(C.GoString(C.call_ncclGetErrorString(status))), newWarnings(), remedy)
}

// Clique is a communicator for each of some GPUs, by rank. One thread queues
// the work of all, so that no rank's failure leaves another blocked on the host.
type Clique struct{ shares []C.Share }

// Connect joins the GPUs with these CUDA ordinals. Load must have succeeded.
func Connect(ordinals []int) (*Clique, error) {
	comms, list := make([]C.ncclComm_t, len(ordinals)), make([]C.int, len(ordinals))
	for rank, ordinal := range ordinals {
		list[rank] = C.int(ordinal)
	}
	if err := check("ncclCommInitAll", C.call_ncclCommInitAll(&comms[0], C.int(len(list)), &list[0])); err != nil {
		return nil, err
	}
	c := &Clique{shares: make([]C.Share, len(comms))}
	for rank, comm := range comms {
		c.shares[rank].comm = comm
	}
	return c, nil
}

// Place says where a rank's buffer is, and the stream that its sums go on.
func (c *Clique) Place(rank int, stream driver.Stream, buffer driver.Pointer, elements int) {
	share := &c.shares[rank]
	share.stream, share.buffer, share.count = C.cudaStream_t(stream), C.ulonglong(buffer), C.size_t(elements)
}

// Sum queues work that replaces every rank's float32 values with their sum over all ranks.
func (c *Clique) Sum() error {
	return check("ncclAllReduce", C.sum_in_place(&c.shares[0], C.int(len(c.shares))))
}

// Check returns an error that NCCL has met since its calls returned. After one, sums may never end.
func (c *Clique) Check() error {
	for _, share := range c.shares {
		var status C.uint
		if err := check("ncclCommGetAsyncError", C.call_ncclCommGetAsyncError(share.comm, &status)); err != nil {
			return err
		}
		if err := check("a sum", status); err != nil {
			return err
		}
	}
	return nil
}

// Leave frees a rank's communicator and, with abort set, ends its sums that are
// under way. It may wait for the other ranks, so each needs a thread.
func (c *Clique) Leave(rank int, abort bool) error {
	if abort {
		return check("ncclCommAbort", C.call_ncclCommAbort(c.shares[rank].comm))
	}
	return check("ncclCommDestroy", C.call_ncclCommDestroy(c.shares[rank].comm))
}
