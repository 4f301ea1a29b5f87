package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

func (a *app) overrideCommand() *cobra.Command {
	return a.decides(&cobra.Command{
		Use:   "override STACK [INPUT]",
		Short: "Start a run that waits for a window",
		Long:  "Let the one input that waits for a window through. With INPUT, as status prints it, this\nfails if another has taken its place.",
		Args:  stackAnd(1),
	}, decisionFlags{yes: true, wait: true}, func(_ *cobra.Command, t target, stack *v1.Stack, args []string) (decision, error) {
		closed := stack.Status.Window
		switch {
		case closed == nil:
			return decision{}, fmt.Errorf("no run of the Stack %s waits for a window: see what it is doing with %s", stack.Name, t.suggest.command("status"))
		case len(args) > 0 && args[0] != closed.Input:
			return decision{}, fmt.Errorf("the input that waits is %s, not %q: see it with %s", closed.Input, args[0], t.suggest.command("status"))
		}
		return decision{
			Annotation: v1.AnnotationOverrideWindow, Value: closed.Input,
			assertion: line("This changes resources now for the input " + closed.Input + ", although the Stack's windows forbid that. Any later input waits again."),
			done:      line(fmt.Sprintf("Let the input %s of the Stack %s through.", closed.Input, stack.Name)),
		}, nil
	})
}

func (a *app) extendCommand() *cobra.Command {
	return a.decides(&cobra.Command{
		Use:     "extend STACK [DURATION]",
		Short:   "Put off the expiry of a Stack",
		Long:    "Put off the expiry by DURATION, or else by the Stack's spec.expireAfter.",
		Example: "  stackjob extend pr-7 48h",
		Args:    stackAnd(1),
	}, decisionFlags{}, func(_ *cobra.Command, t target, stack *v1.Stack, args []string) (decision, error) {
		expiry := stack.Status.Expiry
		by, err := v1.Duration(append(args, string(stack.Spec.ExpireAfter))[0]).Parse()
		switch {
		case expiry == nil:
			return decision{}, fmt.Errorf("the Stack %s is not going to expire", stack.Name)
		case expiry.Expired:
			return decision{}, fmt.Errorf("the Stack %s has expired: bring it back with %s", stack.Name, t.suggest.command("retry"))
		case err != nil || by <= 0:
			return decision{}, errors.New("name a length of time such as 90m or 48h")
		}
		at := time.Now().Add(max(time.Until(expiry.At.Time), 0) + by).Round(time.Second).UTC().Format(time.RFC3339)
		done := fmt.Sprintf("The Stack %s now expires at %s.", stack.Name, at)
		if run := stack.Status.CurrentUpdate; run != nil && run.Purpose == v1.PurposeExpire {
			done += " Its destroy has started already: stop that with " + t.suggest.command("cancel")
		}
		return decision{Annotation: v1.AnnotationExpireAt, Value: at, done: done}, nil
	})
}
