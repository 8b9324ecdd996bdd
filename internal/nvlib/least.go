package nvlib

// The oldest driver and GPU that the embedded kernels run on.
const (
	LeastDriverRelease = 525
	LeastCUDAMajor     = 12 // as that release supports
	LeastComputeMajor  = 5
)
