package series

import (
	"fmt"
	"slices"
)

// table is a series before it is cut into windows.
type table struct {
	source     string // for messages
	understood string
	rows       int
	inputs     []input
	hasHeader  bool
	label      labelChoice
	labels     *labels // nil without a label column
	leftOut    []LeftOut
	notes      []string
	files      []File
}

// input is a numeric column.
type input struct {
	name   string
	values []float64
}

func (t *table) names() []string {
	names := make([]string, len(t.inputs))
	for i, column := range t.inputs {
		names[i] = column.name
	}
	return names
}

func (t *table) allNames() []string {
	names := t.names()
	for _, column := range t.leftOut {
		names = append(names, column.String())
	}
	return names
}

// alignWith puts a test table's columns in the order of the training table, and checks that the two agree.
// Columns match by name, or by position if either file has no header.
func (t *table) alignWith(train *table) error {
	differ := fmt.Errorf("its numeric columns are %s, but those of %s are %s: give both files the same columns",
		list(t.names()), train.source, list(train.names()))
	if len(t.inputs) != len(train.inputs) {
		return differ
	}
	if t.hasHeader && train.hasHeader {
		byName := map[string][]input{}
		for _, column := range t.inputs {
			byName[fold(column.name)] = append(byName[fold(column.name)], column)
		}
		for i, column := range train.inputs {
			name := fold(column.name)
			if len(byName[name]) == 0 {
				return differ
			}
			t.inputs[i], byName[name] = byName[name][0], byName[name][1:]
		}
	}
	if t.labels != nil && !slices.EqualFunc(t.labels.classes, train.labels.classes, func(a, b class) bool { return a.key == b.key }) {
		return fmt.Errorf("its classes are %s, but those of %s are %s: give both files the same classes",
			list(t.labels.names()), train.source, list(train.labels.names()))
	}
	return nil
}
