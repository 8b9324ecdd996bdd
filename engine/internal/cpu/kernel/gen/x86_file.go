//go:build asmgen

package main

import (
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// opaque hides from avo the types that it does not know.
var opaque = strings.NewReplacer("*Block", "*byte", "*Product", "*byte")

// generateX86 returns the assembly for amd64, and its declarations.
func generateX86() (assembly []byte, stubs string, err error) {
	e := &x86{Context: build.NewContext(), isa: avx2, literals: map[uint32]mem{}}
	e.ConstraintExpr("!noasm")
	e.tables()
	e.controlRegister()
	e.transpose()
	for _, e.isa = range []isa{avx2, avx512} {
		set(e, &e.stubs, e.name, "transposeAVX2", e.tileVectors)
	}

	file, err := e.Result()
	if err != nil {
		return nil, "", err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return nil, "", err
	}
	assembly, err = printer.NewGoAsm(printer.Config{Name: "gen"}).Print(file)
	return assembly, e.stubs.String(), err
}

func (e *x86) controlRegister() {
	e.declare("readControl", "() (bits uint32)")
	e.STMXCSR(e.address(e.ReturnIndex(0)))
	e.RET()
	e.declare("writeControl", "(bits uint32)")
	e.LDMXCSR(e.address(e.ParamIndex(0)))
	e.RET()
}

// declare starts a function.
func (e *x86) declare(name, signature string) {
	e.start(name, signature)
	e.Function(name)
	e.Attributes(attr.NOSPLIT)
	e.SignatureExpr("func" + opaque.Replace(signature))
}

// begin starts a kernel that takes a pointer to its arguments, and returns its name.
func (e *x86) begin(stem, arguments string) string {
	name := stem + e.name
	e.declare(name, "(args *"+arguments+")")
	e.args = e.Load(e.Param("args"), e.GP64()).(reg.GPVirtual)
	return name
}

func (e *x86) end() {
	e.VZEROUPPER()
	e.RET()
}
