package jobtemplate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/exports"
	"github.com/stackjob/stackjob/internal/refs"
	"github.com/stackjob/stackjob/internal/window"
)

// Inspect validates a Stack, with the checks that the CRD's schema cannot make. Each problem in the error comes with the path of its field.
// For a valid Stack it returns references to the Secrets, ConfigMaps, ServiceAccount and PersistentVolumeClaims that a run would use,
// except those that are needed to fetch the source.
func Inspect(stack *v1.Stack, options Options) ([]refs.Ref, error) {
	if problems := validate(stack); len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	pod, err := podTemplate(stack, anyRun, options)
	if err != nil {
		return nil, err
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if container.Image == "" {
			return nil, fmt.Errorf("%s: the container %q has no image; the one that runs Pulumi is named %q",
				workspacePath.Child("podTemplate", "spec"), container.Name, v1.PulumiContainer)
		}
	}
	all := references(stack, &pod.Spec)
	for _, ref := range all {
		if problem := refs.ValidateName(field.NewPath(ref.Field), ref.Name); problem != nil {
			return nil, problem
		}
	}
	return all, nil
}

// ValidateDefaults checks the template from --workspace-defaults.
func ValidateDefaults(options Options) error {
	if profile := options.Defaults.SecurityProfile; !profile.Known() {
		return unknownProfile(defaultsPath, profile)
	}
	_, err := Inspect(&v1.Stack{}, options)
	return err
}

func validate(stack *v1.Stack) []error {
	spec, path := &stack.Spec, field.NewPath("spec")
	found := []*field.Error{
		validateDuration(path.Child("timeout"), spec.Timeout),
		validateDuration(path.Child("driftCheckInterval"), spec.DriftCheckInterval),
		validateDuration(path.Child("updateTemplate", "spec", "ttlAfterCompleted"), spec.Update().TTLAfterCompleted),
	}
	_, badWindow := window.Parse(spec.Windows)
	found = append(found, badWindow, validateDuration(path.Child("expireAfter"), spec.ExpireAfter))
	if spec.PullRequests != nil && (spec.Forge == nil || spec.Branch == "") {
		found = append(found, field.Required(path.Child("pullRequests"), "it needs spec.forge and spec.branch"))
	}
	found = append(found, validateOnDrift(path.Child("onDrift"), spec))
	found = append(found, exports.Validate(stack)...)
	found = append(found, validateGates(path.Child("promoteAfter"), spec)...)
	if spec.OIDC != nil {
		found = append(found, validateDuration(path.Child("oidc", "expiration"), spec.OIDC.Expiration))
	}
	if name := spec.StackName(); strings.HasPrefix(name, "-") || strings.Count(name, "/") > 2 || strings.ContainsAny(name, " \t\r\n") {
		found = append(found, field.Invalid(path.Child("stack"), name, "expected stack, org/stack or org/project/stack"))
	}
	// The Pulumi Kubernetes Operator accepts any securityProfile if an image is set, so an unknown
	// profile is refused only without an image.
	if workspace := spec.Workspace(); !workspace.SecurityProfile.Known() && workspace.Image == "" {
		found = append(found, unknownProfile(workspacePath, workspace.SecurityProfile))
	}
	for _, name := range slices.Sorted(maps.Keys(spec.EnvRefs)) {
		found = append(found, refs.Validate(path.Child("envRefs").Key(name), spec.EnvRefs[name], stack.Namespace))
	}
	for _, key := range slices.Sorted(maps.Keys(spec.SecretsRef)) {
		ref := spec.SecretsRef[key]
		ref.Path = false // only secretsRef may set path, so refs.Validate must not refuse it here
		found = append(found, refs.Validate(path.Child("secretsRef").Key(key), ref, stack.Namespace))
	}
	for _, key := range slices.Sorted(maps.Keys(spec.ConfigRef)) {
		if spec.ConfigRef[key].Key == "" {
			found = append(found, field.Required(path.Child("configRef").Key(key).Child("key"), ""))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(spec.OutputsRef)) {
		item, other := path.Child("outputsRef").Key(key).Child("stack"), spec.OutputsRef[key].Stack
		found = append(found, refs.ValidateName(item, other))
		if other == stack.Name {
			found = append(found, field.Invalid(item, other, "a Stack cannot take its own outputs, since it has none before it has run"))
		}
	}
	for i, prerequisite := range spec.Prerequisites {
		item := path.Child("prerequisites").Index(i)
		found = append(found, refs.ValidateName(item.Child("name"), prerequisite.Name))
		if r := prerequisite.Requirement; r != nil {
			found = append(found, validateDuration(item.Child("requirement", "succeededWithinDuration"), r.SucceededWithinDuration))
		}
	}
	settings, settingsPath := templateSettings(stack)
	for i, item := range settings.Config {
		found = append(found, validateConfigItem(settingsPath.Child("config").Index(i), item))
	}

	var problems []error
	for _, problem := range found {
		if problem != nil {
			problems = append(problems, problem)
		}
	}
	return problems
}

func validateOnDrift(path *field.Path, spec *v1.StackSpec) *field.Error {
	switch {
	case spec.OnDrift != v1.DriftRepair:
		return nil
	case spec.DriftCheckInterval.Value() <= 0:
		return field.Invalid(path, spec.OnDrift, "it needs spec.driftCheckInterval")
	case (spec.Refreshes() && spec.ExpectNoRefreshChanges) || spec.Update().ExpectNoChanges:
		return field.Invalid(path, spec.OnDrift, "a repair would fail under expectNoRefreshChanges or expectNoChanges")
	case len(spec.Targets) > 0 || len(spec.Update().Target) > 0:
		return field.Invalid(path, spec.OnDrift, "a check looks at all resources, and an update with targets could not repair them all")
	}
	return nil
}

func unknownProfile(path *field.Path, profile v1.SecurityProfile) *field.Error {
	return field.NotSupported(path.Child("securityProfile"), profile, []v1.SecurityProfile{v1.ProfileRestricted, v1.ProfileBaseline})
}

func validateDuration(path *field.Path, duration v1.Duration) *field.Error {
	if value, err := duration.Parse(); err != nil || value < 0 {
		return field.Invalid(path, duration, "expected a length of time such as 90s or 1h30m")
	}
	return nil
}

func validateConfigItem(path *field.Path, item v1.ConfigItem) *field.Error {
	from := item.ValueFrom
	switch {
	case (item.Value == nil) == (from == nil):
		return field.Required(path, "set either value or valueFrom")
	case from != nil && (from.Env == "") == (from.Path == ""):
		return field.Required(path.Child("valueFrom"), "set either env or path")
	case item.Path && ((from != nil && from.JSON) || (item.Value != nil && !isString(item.Value.Raw))):
		return field.Invalid(path.Child("path"), item.Path, "a path takes only a string value")
	}
	return nil
}
