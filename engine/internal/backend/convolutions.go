package backend

// Convolutions is what a program asks of its convolutions and dense layers on
// a GPU. The zero value is the built-in kernels, in float32.
type Convolutions struct {
	Kernels   string // auto, builtin, cudnn
	Precision string // auto, fp32, tf32
}

// Choice is what computes a program's convolutions.
type Choice struct {
	// Kernels is cudnn, and Precision tf32, if they are so for any of them.
	Kernels, Precision string
	CuDNN              string // its version, if it is used
	// These say why cuDNN was not used where it might have been. A problem ends with its remedy.
	CuDNNMissing bool
	CuDNNProblem string
}

// Builtin is the Choice of a device that has no other.
func Builtin() Choice { return Choice{Kernels: "builtin", Precision: "fp32"} }

// Chooser is a Device that chooses among kernels as it opens a program.
type Chooser interface {
	// Choice is what Open has chosen or, before that, the most that it may
	// choose. The error is for Convolutions that cannot be had.
	Choice(Program) (Choice, error)
}
