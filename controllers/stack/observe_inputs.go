package stack

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/refs"
	"github.com/stackjob/stackjob/internal/source"
	"github.com/stackjob/stackjob/jobtemplate"
)

// programPrefix starts the digest of a configuration that includes a Program. Earlier releases made that digest in another way, and
// migrate.go recognizes their digests by the missing prefix.
const programPrefix = "p"

// observeInputs checks the spec, and reads the source and everything that the spec refers to.
func (r *Reconciler) observeInputs(ctx context.Context, seen *observation) error {
	stack := seen.Stack
	var used []refs.Ref
	problem := seen.stored.check()
	if problem == nil {
		used, problem = jobtemplate.Inspect(stack, r.Job)
	}
	spec, sourceProblem := source.Of(stack)
	seen.Source.ID = spec.ID()
	if problem == nil && !stack.Deleting() { // a destroy can do without its source
		problem = sourceProblem
	}
	if problem != nil {
		r.poller.Forget(seen.key())
		seen.Inputs.Invalid, seen.Source.Availability = problem.Error(), decide.SourceResolving
		return nil //nolint:nilerr // the Stack shows the error
	}
	used = append(used, spec.Refs()...)
	if err := r.readObjects(ctx, seen, used); err != nil {
		return err
	}
	if err := r.observeSource(ctx, seen, spec); err != nil {
		return err
	}
	if err := r.observeWorkingTree(ctx, seen, spec.WorkingTree); err != nil {
		return err
	}
	seen.Inputs.ExportsFrom = seen.objects.Exporters()
	if err := r.observeCircularOutputs(ctx, seen); err != nil {
		return err
	}
	// A destroy does not need a Secret or ConfigMap of the configuration that has gone. It takes the value from the retained files.
	if stack.Deleting() {
		used = slices.DeleteFunc(used, func(ref refs.Ref) bool { return ref.Dispensable && seen.objects.Check([]refs.Ref{ref}) != nil })
	} else {
		used = requireCopied(used, seen.Inputs.Copied)
	}
	if missing := firstError(seen.objects.Check(used), seen.source.credentialProblem); missing != nil {
		seen.Inputs.Missing = missing.Error() + "."
		return nil //nolint:nilerr // the Stack shows the error
	}
	digestInputs(seen, used)
	return nil
}

// readObjects lists each object that the Stack refers to in Inputs.Needs, and reads the Secrets and ConfigMaps among them.
func (r *Reconciler) readObjects(ctx context.Context, seen *observation, used []refs.Ref) error {
	seen.objects = refs.Objects{}
	for _, ref := range used {
		if slices.Contains(seen.Inputs.Needs, ref.Need) {
			continue
		}
		seen.Inputs.Needs = append(seen.Inputs.Needs, ref.Need)
		var err error
		switch ref.Kind {
		case refs.Secret:
			err = r.readSecret(ctx, seen, ref.Need)
		case refs.ConfigMap:
			err = r.readConfigMap(ctx, seen, ref.Need)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Reconciler) readSecret(ctx context.Context, seen *observation, need v1.Need) error {
	var secret corev1.Secret
	if found, err := r.findNeeded(ctx, seen, need, &secret); !found {
		return err
	}
	read := refs.Object{UID: string(secret.UID), Version: secret.ResourceVersion, Data: secret.Data, ExportOf: secret.Labels[v1.LabelExportOf]}
	if secret.Labels[v1.LabelComponent] == v1.ComponentOutputs {
		read.SecretOutputs = secret.Annotations[v1.AnnotationSecretOutputs]
	}
	seen.objects[need] = read
	return nil
}

func (r *Reconciler) readConfigMap(ctx context.Context, seen *observation, need v1.Need) error {
	var cm corev1.ConfigMap
	if found, err := r.findNeeded(ctx, seen, need, &cm); !found {
		return err
	}
	read := refs.Object{Version: cm.ResourceVersion, Data: map[string][]byte{}, ExportOf: cm.Labels[v1.LabelExportOf]}
	maps.Copy(read.Data, cm.BinaryData)
	for key, value := range cm.Data {
		read.Data[key] = []byte(value)
	}
	seen.objects[need] = read
	return nil
}

// digestInputs fills in the digests of the values that a run would be given. A new ConfigDigest makes a run due, and a new
// CredentialsDigest does so after a failure. The latter also covers the annotation resolve-pending and the digest of the source's artifact,
// so that a change to either retries a failed run.
func digestInputs(seen *observation, used []refs.Ref) {
	inputs, program := &seen.Inputs, seen.source.program
	answer := seen.Stack.Annotations[v1.AnnotationResolvePending]
	inputs.CredentialsDigest = seen.objects.Digest(used, refs.Credential, answer, seen.source.artifactDigest())
	counted := slices.DeleteFunc(slices.Clone(used), func(ref refs.Ref) bool { return ref.Output && !inputs.Circular })
	inputs.Parts = seen.objects.Parts(counted)
	inputs.Versions = seen.objects.Versions(counted)
	// A Program's content goes into the digest. Its revision is not enough: that is only its generation, which starts at 1 again if
	// the Program is deleted and recreated.
	switch {
	case seen.source.spec.Program == "" || seen.Stack.Deleting():
		inputs.ConfigDigest = seen.objects.Digest(used, refs.Config, "")
	case program != nil:
		inputs.ConfigDigest = programPrefix + seen.objects.Digest(used, refs.Config, program.Digest)
		inputs.Parts["Program "+seen.source.spec.Program] = program.Digest
	}
	inputs.Upgraded = formerDigests(seen, used)
}
