package actions

import (
	"context"
	"fmt"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// DescribeTeardown returns the names and the help of the teardown, which takes a namespace in place of a Stack.
func DescribeTeardown() Description {
	return Description{
		Verb:   "teardown",
		Effect: DeletesNamespace,
		Label:  "Tear down the whole namespace",
		Help: Help{
			Arguments: "NAMESPACE",
			Short:     "Destroy a namespace's Stacks in order, and then delete it",
			Long: `Delete every Stack of a namespace, follow their destroys, and then delete the namespace.
It first checks your rights, and says what will hold the teardown.
If a Stack fails or awaits approval, the namespace stays and the exit code is that of wait.
If a Stack is suspended, the exit code is that of a timeout, at once.
Run the command again once that is seen to.`,
		},
		MayAsk: true,
	}
}

// Teardown is the prepared deletion of a namespace with all its Stacks. It deletes only the Stacks that its confirmation names.
type Teardown struct {
	// Confirmation is the text that the person has to agree to before Apply.
	Confirmation string

	client    *cluster.Client
	namespace string
	stacks    []*v1.Stack
}

// PrepareTeardown lists the Stacks of a namespace, and returns a Teardown whose confirmation says what will hold it, and what will become
// of each Stack's resources. It changes nothing. It returns a Refusal if the person lacks a right that any step of the teardown needs.
func PrepareTeardown(ctx context.Context, c *cluster.Client, namespace string) (*Teardown, error) {
	stacks, err := c.Stacks(ctx, client.InNamespace(namespace))
	if err != nil {
		return nil, fmt.Errorf("listing the Stacks in the namespace %s: %w", namespace, err)
	}
	var names []string
	for _, stack := range stacks {
		names = append(names, stack.Name)
	}
	lacks := func(right authorizationv1.ResourceAttributes) bool { return c.Lacks(ctx, right) }
	if missing := MissingTeardownRights(namespace, names, lacks); missing != "" {
		return nil, notApplicable("nothing was deleted, since the teardown needs rights that you lack: %s", missing)
	}
	confirmation := teardownConfirmation(namespace, stacks)
	return &Teardown{Confirmation: confirmation, client: c, namespace: namespace, stacks: dependentsFirst(stacks)}, nil
}

// dependentsFirst sorts Stacks into the order in which the operator destroys them: each Stack comes before its prerequisites.
func dependentsFirst(stacks []*v1.Stack) []*v1.Stack {
	var ordered []*v1.Stack
	remaining := slices.Clone(stacks)
	for len(remaining) > 0 {
		next := slices.IndexFunc(remaining, func(stack *v1.Stack) bool { return !isPrerequisiteOfAny(stack, remaining) })
		if next < 0 {
			next = 0 // The prerequisites form a cycle, so any Stack may come first.
		}
		ordered = append(ordered, remaining[next])
		remaining = slices.Delete(remaining, next, next+1)
	}
	return ordered
}

func isPrerequisiteOfAny(stack *v1.Stack, others []*v1.Stack) bool {
	for _, other := range others {
		if slices.ContainsFunc(other.Spec.Prerequisites, func(p v1.Prerequisite) bool { return p.Name == stack.Name }) {
			return true
		}
	}
	return false
}

// TeardownResult says how far a teardown has come.
type TeardownResult struct {
	Namespace string
	// Outcome is OutcomeDeleted if the namespace is being deleted. Otherwise it is the outcome of the last of the Verdicts.
	Outcome view.Outcome
	// Verdicts has the result of the wait for each Stack, up to and including the first Stack whose deletion did not complete. The later
	// Stacks have been deleted too, but were not waited for.
	Verdicts []view.Verdict
}

// DescribeNamespace returns the sentence that says what has become of the namespace.
func (r TeardownResult) DescribeNamespace() string {
	if r.Outcome == view.OutcomeDeleted {
		return "The namespace " + r.Namespace + " is being deleted."
	}
	return "The namespace " + r.Namespace + " stays."
}

// Apply deletes the Stacks, waits until they are gone, and then deletes the namespace. If the deletion of a Stack does not complete, the
// namespace stays, and the result says so without an error. The timeout is for all the waits together, and zero means "for ever". Before it
// waits for a Stack, Apply calls observe to get the Observer of that wait.
func (t *Teardown) Apply(
	ctx context.Context, timeout time.Duration, observe func(cluster.StackReader) cluster.Observer,
) (TeardownResult, error) {
	// All Stacks are deleted at once. The operator keeps their destroys in order, even if this process ends early.
	for _, stack := range t.stacks {
		err := t.client.Delete(ctx, stack, client.Preconditions{UID: &stack.UID})
		if client.IgnoreNotFound(err) != nil {
			return TeardownResult{}, fmt.Errorf("deleting the Stack %s: %w", client.ObjectKeyFromObject(stack), err)
		}
	}

	result := TeardownResult{Namespace: t.namespace, Outcome: view.OutcomeDeleted}
	deadline := time.Now().Add(timeout)
	for _, stack := range t.stacks {
		reader := t.client.Stack(t.namespace, stack.Name)
		options := cluster.WaitOptions{Goal: view.Goal{Deleted: true}, From: stack, Observer: observe(reader)}
		if timeout > 0 {
			options.Timeout = max(time.Until(deadline), time.Nanosecond) // Zero would wait for ever.
		}
		verdict, err := waitUnlessSuspended(ctx, reader, options)
		if err != nil {
			return TeardownResult{}, err
		}
		result.Verdicts = append(result.Verdicts, verdict)
		if verdict.Outcome != view.OutcomeDeleted {
			result.Outcome = verdict.Outcome
			return result, nil
		}
	}
	return result, t.deleteNamespace(ctx)
}

// waitUnlessSuspended is a wait that also ends when the Stack's destroy is suspended, since nothing will happen then without a person.
func waitUnlessSuspended(ctx context.Context, reader cluster.StackReader, options cluster.WaitOptions) (view.Verdict, error) {
	ctx, endWait := context.WithCancel(ctx)
	defer endWait()
	observer := &suspensionObserver{Observer: options.Observer, endWait: endWait}
	options.Observer = observer
	verdict, err := reader.Wait(ctx, options)
	if err != nil && observer.suspended != nil {
		return view.SuspendedVerdict(observer.suspended), nil
	}
	return verdict, err
}

// suspensionObserver passes everything on to another Observer, and ends the wait at a Stack whose destroy is suspended.
type suspensionObserver struct {
	cluster.Observer
	endWait   context.CancelFunc
	suspended *v1.Stack
}

func (o *suspensionObserver) Changed(ctx context.Context, before, now *v1.Stack, over bool) {
	isSuspended := now != nil && view.DestroyIsSuspended(now)
	o.Observer.Changed(ctx, before, now, over || isSuspended)
	if isSuspended {
		o.suspended = now
		o.endWait()
	}
}

func (t *Teardown) deleteNamespace(ctx context.Context) error {
	stacks, err := t.client.Stacks(ctx, client.InNamespace(t.namespace))
	if err != nil {
		return err
	}
	if len(stacks) > 0 {
		return fmt.Errorf("the namespace %s stays, because the Stack %s has been applied meanwhile: take it out of git first",
			t.namespace, stacks[0].Name)
	}
	// The guard is an admission policy that refuses to delete a namespace while a Stack needs it.
	// It takes a moment to learn that the last Stack has gone, so the deletion is retried if it is refused.
	err = retry.OnError(wait.Backoff{Steps: 10, Duration: cluster.RetryPause}, apierrors.IsForbidden, func() error {
		return t.client.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.namespace}})
	})
	if err != nil {
		return fmt.Errorf("deleting the namespace %s: %w", t.namespace, err)
	}
	return nil
}
