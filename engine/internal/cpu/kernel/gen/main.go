// Command gen writes the assembly of package kernel into the current folder,
// from one description for both vector widths.
package main

import (
	"fmt"
	"go/format"
	"log"
	"os"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	files, err := generate()
	if err != nil {
		log.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(name, text, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns the text of each file, by name.
func generate() (map[string][]byte, error) {
	e := &emitter{Context: build.NewContext()}
	e.ConstraintExpr("!noasm")
	e.tables()
	e.controlRegister()
	e.isa = avx2
	e.transpose()
	for _, e.isa = range []isa{avx2, avx512} {
		e.set()
	}

	file, err := e.Result()
	if err != nil {
		return nil, err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return nil, err
	}
	config := printer.Config{Name: "gen"}
	assembly, err := printer.NewGoAsm(config).Print(file)
	if err != nil {
		return nil, err
	}
	stubs, err := format.Source(fmt.Appendf(nil, "// %s\n\n//go:build !noasm\n\npackage kernel\n%s",
		config.GeneratedWarning(), e.stubs.String()))
	return map[string][]byte{"vector_amd64.s": assembly, "vector_amd64.go": stubs}, err
}

// set emits every kernel of the current instruction set, and the table of them.
func (e *emitter) set() {
	var products, blocks []string
	for vectors := 1; vectors <= e.tileVectors; vectors++ {
		products = append(products, e.product(vectors))
	}
	for _, k := range blockKernels {
		blocks = append(blocks, fmt.Sprintf("%s: %s,\n", k.name, e.block(k)))
	}
	fmt.Fprintf(&e.stubs, "\nvar set%s = Set{\nName: %q,\nLanes: %d,\ntranspose: transposeAVX2,\n"+
		"multiply: []func(*Product){%s},\nblock: [kernelCount]func(*Block){\n%s},\n}\n",
		e.name, strings.ToLower(e.name), e.lanes, strings.Join(products, ", "), strings.Join(blocks, ""))
}

func (e *emitter) controlRegister() {
	e.declare("readMXCSR", "() (bits uint32)", "() (bits uint32)")
	e.STMXCSR(e.address(e.ReturnIndex(0)))
	e.RET()
	e.declare("writeMXCSR", "(bits uint32)", "(bits uint32)")
	e.LDMXCSR(e.address(e.ParamIndex(0)))
	e.RET()
}

// declare starts a function, whose signature is given as Go and as avo see it.
func (e *emitter) declare(name, signature, plain string) {
	fmt.Fprintf(&e.stubs, "\n//go:noescape\nfunc %s%s\n", name, signature)
	e.Function(name)
	e.Attributes(attr.NOSPLIT)
	e.SignatureExpr("func" + plain)
	e.labels, e.used, e.ragged = 0, 0, false
}

// begin starts a kernel that takes a pointer to its arguments, and returns its name.
func (e *emitter) begin(stem, arguments string) string {
	name := stem + e.name
	e.declare(name, "(args *"+arguments+")", "(args *byte)")
	e.args = e.Load(e.Param("args"), e.GP64()).(reg.GPVirtual)
	return name
}

func (e *emitter) end() {
	e.VZEROUPPER()
	e.RET()
}
