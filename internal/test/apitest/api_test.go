// Package apitest holds the public packages to what they have promised.
package apitest

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const promisesFile = "testdata/api.txt"

func TestExportedNamesAreThosePromised(t *testing.T) {
	content, err := os.ReadFile(promisesFile)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.Split(strings.TrimSpace(string(content)), "\n")
	var exported []string
	for _, pkg := range []string{"engine", "monitor", "presets", "tui"} {
		paths, _ := filepath.Glob(filepath.Join("../../..", pkg, "*.go")) // the pattern is valid
		for _, path := range paths {
			if !strings.HasSuffix(path, "_test.go") {
				exported = append(exported, exportsOf(t, path, nil)...)
			}
		}
	}
	if gone := without(promised, exported); gone != "" {
		t.Errorf("these are promised, but gone or changed; bring them back:\n%s", gone)
	}
	if added := without(exported, promised); added != "" {
		t.Errorf("these are new; unexport them or, to promise them for ever, add them to internal/test/apitest/%s:\n%s", promisesFile, added)
	}
}

func TestOnlyWhatCanBreakACallerCounts(t *testing.T) {
	got := exportsOf(t, "p.go", `package p
		type T struct { A, b int "json:\"a\""; Inner }
		type hidden struct{ A int }
		type Alias = T
		type List[E any] []E
		const ( First Kind = iota; second; Third )
		var Err, err = f(), f()
		func (t *T) Do(a, b int, each func(name string)) (err error) { type Local int }
		func (hidden) Do() {}
		func do() {}`)
	want := []string{
		"p type T struct", `p field T.A int "json:\"a\""`, "p field T embeds Inner",
		"p type Alias = T", "p type List[E any] []E",
		"p const First Kind = iota, where iota is 0", "p const Third Kind = iota, where iota is 2",
		"p var Err", "p func (*T).Do(int, int, func(string)) error",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func without(lines, others []string) string {
	left := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
	slices.Sort(left)
	return strings.Join(left, "\n")
}

// exportsOf gives a line to each exported name and field of a file. Source is nil, or stands for its content.
func exportsOf(t *testing.T, path string, source any) []string {
	file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	dropParameterNames(file)
	var lines []string
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			lines = append(lines, functionLines(d)...)
		case *ast.GenDecl:
			lines = append(lines, valueLines(d)...)
			for _, spec := range d.Specs {
				if spec, isType := spec.(*ast.TypeSpec); isType && spec.Name.IsExported() {
					lines = append(lines, typeLines(spec)...)
				}
			}
		}
	}
	for i, line := range lines {
		lines[i] = file.Name.Name + " " + line
	}
	return lines
}

func dropParameterNames(file *ast.File) {
	for node := range ast.Preorder(file) {
		signature, ok := node.(*ast.FuncType)
		if !ok {
			continue
		}
		for _, list := range []*ast.FieldList{signature.Params, signature.Results} {
			if list == nil {
				continue
			}
			var unnamed []*ast.Field
			for _, field := range list.List {
				unnamed = append(unnamed, slices.Repeat([]*ast.Field{{Type: field.Type}}, max(len(field.Names), 1))...)
			}
			list.List = unnamed
		}
	}
}

func functionLines(function *ast.FuncDecl) []string {
	name, exported := function.Name.Name, function.Name.IsExported()
	if function.Recv != nil {
		receiver := types.ExprString(function.Recv.List[0].Type)
		name, exported = "("+receiver+")."+name, exported && token.IsExported(strings.TrimPrefix(receiver, "*"))
	}
	if !exported {
		return nil
	}
	return []string{"func " + name + typeParameters(function.Type.TypeParams) + strings.TrimPrefix(types.ExprString(function.Type), "func")}
}

func typeParameters(list *ast.FieldList) string {
	if list == nil {
		return ""
	}
	return "[" + strings.TrimSuffix(strings.TrimPrefix(types.ExprString(&ast.FuncType{Params: list}), "func("), ")") + "]"
}

func typeLines(spec *ast.TypeSpec) []string {
	head := "type " + spec.Name.Name + typeParameters(spec.TypeParams)
	if spec.Assign.IsValid() {
		head += " ="
	}
	record, isStruct := spec.Type.(*ast.StructType)
	if !isStruct {
		return []string{head + " " + types.ExprString(spec.Type)}
	}
	lines := []string{head + " struct"}
	for _, field := range record.Fields.List {
		form := types.ExprString(field.Type)
		if field.Tag != nil {
			form += " " + field.Tag.Value
		}
		if field.Names == nil {
			lines = append(lines, fmt.Sprintf("field %s embeds %s", spec.Name, form))
		}
		for _, name := range field.Names {
			if name.IsExported() {
				lines = append(lines, fmt.Sprintf("field %s.%s %s", spec.Name, name, form))
			}
		}
	}
	return lines
}

// valueLines lists a group's variables, and its constants with their values.
func valueLines(group *ast.GenDecl) (lines []string) {
	var defining *ast.ValueSpec // a constant with no value repeats the one above it
	for index, spec := range group.Specs {
		spec, isValue := spec.(*ast.ValueSpec)
		if !isValue {
			return nil
		}
		if group.Tok == token.VAR || spec.Values != nil {
			defining = spec
		}
		for i, name := range spec.Names {
			if !name.IsExported() {
				continue
			}
			line := group.Tok.String() + " " + name.Name
			if defining.Type != nil {
				line += " " + types.ExprString(defining.Type)
			}
			if group.Tok == token.CONST {
				line += " = " + types.ExprString(defining.Values[i])
			}
			if strings.Contains(line, "iota") {
				line += fmt.Sprint(", where iota is ", index)
			}
			lines = append(lines, line)
		}
	}
	return lines
}
