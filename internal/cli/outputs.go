package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// outputs maps the name of each output to its value.
type outputs map[string]json.RawMessage

func (a *app) outputsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "outputs STACK [NAME]",
		Short: "Print a Stack's outputs",
		Long: `Print the outputs of the last update, or the bare value of one. Secret outputs are
masked unless you pass --show-secrets, which needs the right to read the Secret STACK-outputs.
NAME is the output's own name, or its key in that Secret.`,
		Example: "  stackjob outputs app\n  stackjob outputs app password --show-secrets",
	}
	output := outputFlag(cmd)
	showSecrets := cmd.Flags().Bool("show-secrets", false, "print secret outputs in clear text")
	cmd.RunE = a.onStack(func(cmd *cobra.Command, t target, stack *v1.Stack, args []string) error {
		secret, err := t.outputsSecret(cmd.Context(), stack)
		if err != nil && (*showSecrets || !apierrors.IsForbidden(err)) {
			return err
		}
		if stale := view.TrueCondition(stack, v1.ConditionOutputsStale); stale != nil {
			cmd.PrintErrln("warning:", paragraph(stale.Message))
		}
		names := namesOfKeys(stack, secret)
		all, masked := mergeOutputs(stack, secret, names, *showSecrets)
		if len(args) == 0 {
			return emit(cmd, output, all, all.describe(stack.Name))
		}
		name, found := all.find(args[0], names)
		switch {
		case !found:
			return fmt.Errorf("the Stack %s has no output %s: list them with %s", stack.Name, args[0], t.suggest.command("outputs"))
		// A script must not go on with the mask in place of the value.
		case masked[name] && *showSecrets:
			return fmt.Errorf("the Secret %s lacks the output %s: write it again with %s", stack.OutputsSecretName(), line(name), t.suggest.command("retry"))
		case masked[name]:
			return errors.New("the output " + line(name) + " is secret: pass --show-secrets to print it")
		}
		return emit(cmd, output, all[name], protocol.Plain(bare(all[name]))+"\n")
	})
	return cmd
}

// outputsSecret returns an empty Secret if there is none, or if the one of that name is someone else's.
func (t target) outputsSecret(ctx context.Context, stack *v1.Stack) (corev1.Secret, error) {
	var secret corev1.Secret
	key := t.key(stack.OutputsSecretName())
	if err := t.Get(ctx, key, &secret); err != nil && !apierrors.IsNotFound(err) {
		return corev1.Secret{}, fmt.Errorf("reading the Secret %s: %w", key, err)
	}
	if !stack.OwnsOutputs(&secret) {
		return corev1.Secret{}, nil
	}
	return secret, nil
}

// namesOfKeys gives the output's name for each key of the Secret that is not that name.
func namesOfKeys(stack *v1.Stack, secret corev1.Secret) map[string]string {
	var names map[string]string
	if json.Unmarshal([]byte(secret.Annotations[protocol.AnnotationOutputNames]), &names) != nil || names == nil {
		names = map[string]string{}
	}
	// The annotation is missing if the first release wrote the Secret, and may lack a name for want of room.
	annotated := slices.Collect(maps.Values(names))
	smallestFirst := func(a, b string) int { // a key that several names share has the smallest of their values
		return cmp.Or(cmp.Compare(len(bare(stack.Status.Outputs[a].Raw)), len(bare(stack.Status.Outputs[b].Raw))), cmp.Compare(a, b))
	}
	for _, name := range slices.SortedFunc(maps.Keys(stack.Status.Outputs), smallestFirst) {
		key := protocol.OutputKey(name)
		if key == name || slices.Contains(annotated, name) {
			continue
		}
		if _, suffixed := secret.Data[protocol.SuffixedOutputKey(name)]; suffixed {
			key = protocol.SuffixedOutputKey(name)
		}
		_, isName := stack.Status.Outputs[key]
		if _, given := names[key]; !isName && !given {
			names[key] = name
		}
	}
	return names
}

var keySuffix = regexp.MustCompile(`_[0-9a-f]{6}$`)

// mergeOutputs starts from the status, which keeps the types of values. The Secret adds the
// outputs that are secret or too large for the status, all as strings.
func mergeOutputs(stack *v1.Stack, secret corev1.Secret, names map[string]string, showSecrets bool) (all outputs, masked map[string]bool) {
	all, masked = outputs{}, map[string]bool{}
	for name, value := range stack.Status.Outputs {
		all[name] = json.RawMessage(cmp.Or(string(value.Raw), "null"))
		masked[name] = bare(all[name]) == protocol.SecretMask
	}
	// The first release put outputs into the status by key. Under a key that several share, it may have another's value than the Secret.
	for key := range secret.Data {
		shared := keySuffix.ReplaceAllString(key, "")
		_, named := names[key]
		if data, held := secret.Data[shared]; held && !named && all[key] == nil && bare(all[shared]) != string(data) {
			delete(all, shared)
			delete(masked, shared)
		}
	}
	var secretKeys []string
	// If the list of secret outputs cannot be read, every output that only the Secret has counts as secret.
	unlisted := json.Unmarshal([]byte(secret.Annotations[v1.AnnotationSecretOutputs]), &secretKeys) != nil
	for key, data := range secret.Data {
		name, named := names[key]
		if !named {
			name = key
		}
		inStatus := all[name] != nil && bare(all[name]) != protocol.CutOutput
		isSecret := masked[name] || slices.Contains(secretKeys, key) || unlisted && !inStatus
		if !isSecret && inStatus {
			continue
		}
		value := string(data)
		if masked[name] = isSecret && !showSecrets; masked[name] {
			value = protocol.SecretMask
		}
		all[name], _ = json.Marshal(value) // a string always encodes
	}
	return all, masked
}

// find takes an output's name, or else its key in the Secret. If the first release wrote the
// outputs, it is the other way round: they are known by their keys, and a name leads to one of those.
func (o outputs) find(word string, names map[string]string) (name string, found bool) {
	candidates := []string{word}
	if name, named := names[word]; named {
		candidates = append(candidates, name)
	}
	for name, key := range protocol.OutputKeys(slices.Collect(maps.Keys(o))) {
		if key == word {
			candidates = append(candidates, name)
		}
	}
	for _, name := range append(candidates, protocol.SuffixedOutputKey(word), protocol.OutputKey(word)) {
		if o[name] != nil {
			return name, true
		}
	}
	return "", false
}

// bare is a string without its quotes, and any other value as JSON.
func bare(value json.RawMessage) string {
	var text *string
	if err := json.Unmarshal(value, &text); err != nil || text == nil {
		return string(value)
	}
	return *text
}

func (o outputs) describe(stack string) string {
	if len(o) == 0 {
		return "The Stack " + stack + " has no outputs.\n"
	}
	rows := [][]string{{"NAME", "VALUE"}}
	for _, key := range slices.Sorted(maps.Keys(o)) {
		rows = append(rows, []string{key, bare(o[key])})
	}
	return table(rows)
}
