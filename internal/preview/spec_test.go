package preview

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Each field of a Stack's spec is on one of these lists, by its path in YAML. A template is there field by field.
var (
	// shared reaches every preview.
	shared = slices.Concat(
		under("", "stack projectRepo repoDir shallow gitAuth gitAuthSecret config configRef environment targets targetDependents refresh "+
			"expectNoRefreshChanges policyPacks valuesInComments skipInstall retryOnUpdateConflict retryMaxBackoffDurationSeconds timeout "+
			"terminationGracePeriodSeconds onEviction cache"),
		under("workspaceTemplate.", "metadata"),
		under("workspaceTemplate.spec.", "securityProfile image imagePullPolicy resources pulumiLogLevel"),
		under("workspaceTemplate.spec.git.", "url dir shallow auth"),
		under("workspaceTemplate.spec.stacks.", "name environment"),
		under("updateTemplate.", "metadata"),
		under("updateTemplate.spec.", "stackName ttlAfterCompleted parallel message expectNoChanges replace target targetDependents "+
			"refresh continueOnError runProgram"),
	)
	// filtered reaches a preview without the credentials in it, unless branches are trusted. preview_test.go has the cases.
	filtered = slices.Concat(
		under("", "backend secretsProvider"),
		under("workspaceTemplate.spec.podTemplate.", "metadata spec"),
		under("workspaceTemplate.spec.stacks.", "secretsProvider"),
		under("workspaceTemplate.spec.stacks.config.", "key path value valueFrom secret"),
	)
	// credentials reaches a preview only if branches are trusted.
	credentials = slices.Concat(
		under("", "serviceAccountName secrets secretsRef outputsRef envRefs envs envSecrets accessTokenSecret oidc"),
		under("workspaceTemplate.spec.", "serviceAccountName env envFrom"),
	)
	// withheld reaches no preview.
	withheld = slices.Concat(
		under("", "useLocalStackOnly branch commit paths fluxSource programRef preview destroyOnFinalize runProgram prerequisites "+
			"workingTree "+
			"continueResyncOnCommitMatch resyncFrequencySeconds workspaceReclaimPolicy suspend historyLimit approval planMatch windows expireAfter "+
			"notify forge pullRequests driftCheckInterval promoteAfter onDrift exports"),
		under("workspaceTemplate.", "apiVersion kind status"),
		under("workspaceTemplate.spec.", "serviceTemplate flux local projectInfo git.ref stacks.create"),
		under("updateTemplate.", "apiVersion kind status spec.workspaceName spec.type spec.remove"),
	)
	decided = slices.Concat(shared, filtered, credentials, withheld)
)

func under(prefix, names string) (paths []string) {
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, prefix+name)
	}
	return paths
}

// fieldsOf returns the value of each field by its path. It goes into a field if the lists name something in it.
func fieldsOf(spec v1.StackSpec) map[string]any {
	fields := map[string]any{}
	collect(fields, "", reflect.ValueOf(spec))
	return fields
}

func collect(fields map[string]any, prefix string, value reflect.Value) {
	value = structIn(value)
	for field := range value.Type().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		path, inner := prefix+name, value.FieldByIndex(field.Index)
		switch {
		case field.Anonymous:
			collect(fields, prefix, inner)
		case slices.ContainsFunc(decided, func(listed string) bool { return strings.HasPrefix(listed, path+".") }):
			collect(fields, path+".", inner)
		case inner.IsZero() || (inner.Kind() == reflect.Map && inner.Len() == 0):
			fields[path] = nil
		default:
			fields[path] = inner.Interface()
		}
	}
}

// structIn returns the struct that a pointer leads to, or the first of a list. If there is none, it returns an empty one.
func structIn(value reflect.Value) reflect.Value {
	switch {
	case value.Kind() == reflect.Struct:
		return value
	case value.Kind() == reflect.Pointer && !value.IsNil():
		return value.Elem()
	case value.Kind() == reflect.Slice && value.Len() > 0:
		return value.Index(0)
	}
	return reflect.Zero(value.Type().Elem())
}

// fullSpec has a value in every field.
func fullSpec() (spec v1.StackSpec) {
	// A field of a named string type is left empty now and then, so one seed may not do.
	for seed := range int64(100) {
		spec = randomSpec(seed)
		if !slices.Contains(slices.Collect(maps.Values(fieldsOf(spec))), nil) {
			break
		}
	}
	return spec
}

func randomSpec(seed int64) v1.StackSpec {
	var spec v1.StackSpec
	randfill.NewWithSeed(seed).NilChance(0).NumElements(1, 1).Funcs(
		func(flag *bool, _ randfill.Continue) { *flag = true },
		func(text *string, c randfill.Continue) { *text = "x" + c.String(8) },
		func(raw *runtime.RawExtension, _ randfill.Continue) {
			raw.Raw = []byte(`{"nodeSelector":{"pool":"ci"}}`)
		},
		func(value *apiextensionsv1.JSON, _ randfill.Continue) { value.Raw = []byte(`"text"`) },
		func(amount *resource.Quantity, _ randfill.Continue) { *amount = resource.MustParse("1") },
	).Fill(&spec)
	return spec
}

var _ = Describe("The fields of a Stack's spec", func() {
	It("are each on one list, which says whether previews get it", func() {
		var paths []string
		for path := range fieldsOf(v1.StackSpec{}) {
			paths = append(paths, path)
		}
		Expect(paths).To(ConsistOf(decided), "Put a new field on a list. If previews are to have it, name it in spec.go too.")
	})

	DescribeTable("reach a preview as the lists say", func(own v1.PullRequests, copied, absent []string) {
		parent := fullSpec()
		parent.PullRequests = &own
		// Whatever a preview has of an empty Stack is its own.
		blank := fieldsOf(PullRequestSpec(&v1.StackSpec{PullRequests: &own}, "head"))
		given, got := fieldsOf(parent), fieldsOf(PullRequestSpec(&parent, "head"))
		for path, value := range given {
			Expect(value).NotTo(BeNil(), "fullSpec leaves %s empty", path)
		}
		for _, path := range copied {
			Expect(got[path]).To(Equal(given[path]), path)
		}
		for _, path := range absent {
			Expect([]any{got[path]}).To(Equal([]any{blank[path]}), path)
		}
	},
		Entry("by default", v1.PullRequests{ServiceAccountName: "reader"}, shared, slices.Concat(credentials, withheld)),
		Entry("under trustBranches", v1.PullRequests{TrustBranches: true}, slices.Concat(shared, filtered, credentials), withheld),
	)
})
