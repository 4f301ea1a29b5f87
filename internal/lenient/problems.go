package lenient

import (
	"fmt"
	"slices"
	"strings"
)

// A Problem is a value that cannot be read.
type Problem struct {
	// Field is a path such as spec.workspaceTemplate.spec.env[0].name. It is empty for the whole object.
	Field  string
	Detail string
}

// Problems lists the values of one object that cannot be read, in the order of the fields of its Go type.
type Problems []Problem

// Touching returns the problems that affect a field: those of the field itself, of the fields inside it, and of its parents.
func (p Problems) Touching(field string) Problems {
	return slices.DeleteFunc(slices.Clone(p), func(problem Problem) bool {
		return !within(problem.Field, field) && !within(field, problem.Field)
	})
}

func within(inner, outer string) bool {
	rest, found := strings.CutPrefix(inner, outer)
	return found && (outer == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

// String has a line for each of the first few problems, and is empty if there are none.
func (p Problems) String() string {
	const most = 10
	var lines []string
	for _, problem := range p[:min(len(p), most)] {
		lines = append(lines, fmt.Sprintf("%s cannot be read: %s.", problem.Field, problem.Detail))
	}
	if len(p) > most {
		lines = append(lines, fmt.Sprintf("Nor can %d more values.", len(p)-most))
	}
	return strings.Join(lines, "\n")
}
