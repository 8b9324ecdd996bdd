//go:build asmgen

package main

import (
	"fmt"
	"strings"
	"unsafe"
)

const (
	neonLanes       = 4
	neonBytes       = neonLanes * floatBytes
	neonTileVectors = 4
)

// general is an integer register.
type general int

func (r general) String() string { return fmt.Sprint("R", int(r)) }

// The registers with fixed jobs. R18 and those from R27 on belong to the system and to Go.
const (
	neonArgs      general = 0
	neonCols      general = 1 // whose low two bits count the ragged lanes
	neonTemporary general = 17
	neonSpare     quad    = 31
)

// quad is a vector register.
type quad int

func (q quad) Asm() string    { return q.String() }
func (q quad) String() string { return fmt.Sprint("V", int(q)) }

// address is base + index + offset, in bytes. An index of neonArgs is none.
type address struct {
	base, index general
	offset      int
}

func (a address) Asm() string { return fmt.Sprintf("%d(%v)", a.offset, a.base) }

// encoding is an instruction on four lanes. Go's assembler lacks most, so they are written as words.
type encoding struct {
	name string
	bits uint32
}

var (
	neonOperations = [...]encoding{
		plus: {"FADD", 0x4E20D400}, minus: {"FSUB", 0x4EA0D400}, times: {"FMUL", 0x6E20DC00}, over: {"FDIV", 0x6E20FC00},
		addProduct: {"FMLA", 0x4E20CC00}, subtractProduct: {"FMLS", 0x4EA0CC00},
		plusInteger: {"ADD", 0x4EA08400}, timesInteger: {"MUL", 0x4EA09C00}, xor: {"EOR", 0x6E201C00},
		greater: {"FMAX", 0x4E20F400},
	}
	// neonRelations take their operands right to left.
	neonRelations = [...]encoding{equal: {"FCMEQ", 0x4E20E400}, less: {"FCMGT", 0x6EA0E400}}
	neonAtLeast   = encoding{"CMHS", 0x6EA03C00}
	neonRoot      = encoding{"FSQRT", 0x6EA1F800}
)

// neon writes Go assembly for arm64, which avo does not know.
type neon struct {
	function
	text     strings.Builder
	generals general // the last one taken
}

// generateNEON returns the assembly for arm64, and its declarations.
func generateNEON() (assembly []byte, stubs string) {
	e := &neon{}
	e.text.WriteString(header + "#include \"textflag.h\"\n")
	e.declare("readControl", "() (bits uint32)", floatBytes)
	e.emit("MRS FPCR, R0; MOVW R0, bits+0(FP); RET")
	e.declare("writeControl", "(bits uint32)", floatBytes)
	e.emit("MOVWU bits+0(FP), R0; MSR R0, FPCR; RET")
	set(e, &e.stubs, "NEON", e.transpose(), neonTileVectors)
	return []byte(e.text.String()), e.stubs.String()
}

// emit writes instructions, which semicolons divide.
func (e *neon) emit(format string, operands ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, operands...), "; ") {
		e.text.WriteString("\t" + line + "\n")
	}
}

func (e *neon) encode(instruction encoding, to, a, b op) {
	d, n, m := to.(quad), a.(quad), b.(quad)
	e.emit("WORD $%#08x // %s %v, %v, %v", instruction.bits|uint32(m<<16|n<<5|d), instruction.name, m, n, d)
}

func (e *neon) declare(name, signature string, argumentBytes int) {
	e.start(name, signature)
	e.generals = neonCols
	fmt.Fprintf(&e.text, "\n// func %s%s\nTEXT ·%[1]s(SB), NOSPLIT, $0-%[3]d\n", name, signature, argumentBytes)
}

// begin starts a kernel that takes a pointer to its arguments, and returns its name.
func (e *neon) begin(stem, arguments string, cols uintptr) string {
	e.declare(stem+"NEON", "(args *"+arguments+")", wordBytes)
	e.emit("MOVD args+0(FP), %v; MOVD %d(%[1]v), %[3]v", neonArgs, cols, neonCols)
	return stem + "NEON"
}

func (e *neon) place(label string) { e.text.WriteString("\n" + label + ":\n") }

// here places a new label.
func (e *neon) here(stem string) string {
	label := e.newLabel(stem)
	e.place(label)
	return label
}

// general takes a free integer register.
func (e *neon) general() general {
	if e.generals++; e.generals == neonTemporary {
		panic("out of integer registers")
	}
	return e.generals
}

// scoped frees integer registers too.
func (e *neon) scoped(emit func()) {
	before := e.generals
	e.function.scoped(emit)
	e.generals = before
}

// word loads an integer or a pointer from the arguments.
func (e *neon) word(field uintptr) general {
	r := e.general()
	e.emit("MOVD %d(%v), %v", field, neonArgs, r)
	return r
}

// bytes loads a count of elements as a count of bytes.
func (e *neon) bytes(field uintptr) general {
	r := e.word(field)
	e.emit("LSL $2, %v", r)
	return r
}

func (e *neon) width() int { return neonLanes }

func (e *neon) vector() op { return quad(e.take(int(neonSpare))) }

func (e *neon) zero() op {
	v := e.vector()
	e.emit("VMOVI $0, %v.B16", v)
	return v
}

func (e *neon) constant(bits uint32) op {
	v := e.vector()
	e.emit("MOVD $%#x, %v; VDUP %[2]v, %v.S4", bits, neonTemporary, v)
	return v
}

func (e *neon) scalar(index int) op {
	v := e.vector()
	field := int(unsafe.Offsetof(block.Scalars)) + index*floatBytes
	e.emit("ADD $%d, %v, %v; VLD1R (%[3]v), [%v.S4]", field, neonArgs, neonTemporary, v)
	return v
}

func (e *neon) laneNumbers() op {
	v := e.vector()
	e.emit("VMOVQ $0x100000000, $0x300000002, %v", v)
	return v
}

func (e *neon) duplicate(v op) op {
	twin := e.vector()
	e.emit("VMOV %v.B16, %v.B16", v, twin)
	return twin
}

// move copies a vector, or its ragged lanes one by one, between a register and memory.
func (e *neon) move(v, memory op, whole, lane string) {
	at := memory.(address)
	if at.index != neonArgs {
		e.emit("ADD %v, %v, %v", at.index, at.base, neonTemporary)
		at.base = neonTemporary
	}
	if !e.ragged {
		e.emit(whole, at.Asm(), int(v.(quad)))
		return
	}
	done := e.newLabel("moved")
	e.emit("ADD $%d, %v, %v", at.offset, at.base, neonTemporary)
	e.emit(lane, neonTemporary, v, 0)
	e.emit("TBZ $1, %v, %s", neonCols, done)
	e.emit(lane, neonTemporary, v, 1)
	e.emit("TBZ $0, %v, %s", neonCols, done)
	e.emit(lane, neonTemporary, v, 2)
	e.place(done)
}

func (e *neon) load(from op) op {
	take := e.vector
	if e.ragged {
		take = e.zero
	}
	v := take()
	e.move(v, from, "FMOVQ %s, F%d", "VLD1.P 4(%v), %v.S[%d]")
	return v
}

func (e *neon) source(from op) op { return e.load(from) }

func (e *neon) store(v, to op) {
	e.move(v, to, "FMOVQ F%[2]d, %[1]s", "VST1.P %[2]v.S[%[3]d], 4(%[1]v)")
}

func (e *neon) walker(i int) func(start op, count int, visit func(int, op)) {
	step, at := e.bytes(unsafe.Offsetof(block.Steps)+uintptr(i*wordBytes)), e.general()
	return func(start op, count int, visit func(int, op)) {
		e.emit("ADD %v, %v, %v", start.(address).index, start.(address).base, at)
		for i := range count {
			visit(i, address{base: at})
			e.emit("ADD %v, %v", step, at)
		}
	}
}

func (e *neon) do(to, a op, o operation, b op) { e.encode(neonOperations[o], to, a, b) }

func (e *neon) root(v op) { e.encode(neonRoot, v, v, quad(0)) }

func (e *neon) shiftRight(to, v op, bits uint8) { e.emit("VUSHR $%d, %v.S4, %v.S4", bits, v, to) }

func (e *neon) raise(floor, v op) { e.replace(e.compare(v, less, floor), floor, v) }

func (e *neon) compare(left op, r relation, right op) op {
	e.encode(neonRelations[r], neonSpare, right, left)
	return neonSpare
}

func (e *neon) atLeastUnsigned(left, right op) op {
	e.encode(neonAtLeast, neonSpare, left, right)
	return neonSpare
}

func (e *neon) keep(condition, v op) { e.emit("VAND %v.B16, %v.B16, %[2]v.B16", condition, v) }

func (e *neon) replace(condition, with, v op) {
	e.emit("VBIT %v.B16, %v.B16, %v.B16", condition, with, v)
}
