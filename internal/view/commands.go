package view

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stackjob/stackjob/internal/shell"
)

// Commands writes suggestions about one Stack as commands that a person can paste into a shell.
type Commands struct {
	// Program is how the person calls the CLI: "stackjob" or "kubectl stackjob".
	Program string
	Stack   string
	// Flags are added to each command so that it reaches the same cluster and namespace, as in "-n", "dev".
	Flags []string
}

// For returns the command that carries out a suggestion.
func (c Commands) For(s Suggestion) string {
	if s.Verb == VerbKubectl {
		return c.join("kubectl", s.Kubectl)
	}
	stack := cmp.Or(s.Stack, c.Stack)
	return c.join(c.Program, append([]string{string(s.Verb), stack}, s.Args()...))
}

func (c Commands) join(program string, args []string) string {
	words := []string{program}
	for _, arg := range slices.Concat(args, c.Flags) {
		words = append(words, shell.Word(Line(arg)))
	}
	return strings.Join(words, " ")
}

// Advice phrases a suggestion as the end of a sentence, as in "see the plan with stackjob diff app".
func (c Commands) Advice(s Suggestion) string { return s.Why + " with " + c.For(s) }

// Explain adds the advice to the message of an AdvisedError. It returns any other error unchanged.
func (c Commands) Explain(err error) error {
	if advised, ok := errors.AsType[*AdvisedError](err); ok {
		return fmt.Errorf("%w: %s", err, c.Advice(advised.Suggestion))
	}
	return err
}

// AdvisedError is an error together with what the person can do about it. The suggestion is not part of the error's message,
// so that each front end can present it in its own way.
type AdvisedError struct {
	Err        error
	Suggestion Suggestion
}

// Advise attaches a suggestion without arguments to an error.
func Advise(err error, why string, verb Verb) error {
	return &AdvisedError{Err: err, Suggestion: Suggestion{Verb: verb, Why: why}}
}

func (e *AdvisedError) Error() string { return e.Err.Error() }

func (e *AdvisedError) Unwrap() error { return e.Err }
