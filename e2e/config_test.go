package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/testbed"
)

func withConfigJSON(object string) func(*v1.Stack) {
	return func(stack *v1.Stack) { must(json.Unmarshal([]byte(object), &stack.Spec.Config)) }
}

// outputTexts reads a Stack's outputs Secret.
func (w *world) outputTexts(stack string) map[string]string {
	GinkgoHelper()
	texts := map[string]string{}
	for key, data := range get[corev1.Secret](w, get[v1.Stack](w, stack).OutputsSecretName()).Data {
		texts[key] = string(data)
	}
	return texts
}

func (w *world) setSecretKey(name, key, text string) {
	GinkgoHelper()
	edit(w, name, func(secret *corev1.Secret) { secret.Data[key] = []byte(text) })
}

// awkwardTexts are strings that YAML, JSON, a shell or a flag parser would take for something else.
var awkwardTexts = map[string]string{
	"empty": "", "zeros": "007", "truth": "true", "float": "1.10", "nothing": "null", "date": "2024-01-02", "flag": "--help",
	"object": `{"a": 1}`, "spaces": "  padded\t", "lines": "\n one\r\ntwo \n\n",
	"symbols": `'"\ $(HOME) ${x} #: <&> é😀` + "\u2028\u0085\x7f\x1b\ufeff",
}

// echoProgram exports each string of its configuration, and each variable of its environment.
func echoProgram(config, env []string) string {
	var declared, exported strings.Builder
	for _, key := range config {
		fmt.Fprintf(&declared, "  %s: {type: string}\n", key)
		fmt.Fprintf(&exported, "  %s: ${%[1]s}\n", key)
	}
	for _, name := range env {
		fmt.Fprintf(&exported, "  %s: {fn::invoke: {function: 'ledger:index:env', arguments: {name: %[1]s}, return: value}}\n", name)
	}
	return "config:\n" + declared.String() + "outputs:\n" + exported.String()
}

var _ = Describe("configuration", func() {
	It("reaches the program byte for byte from every field, with no secret on a command line", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		plain := map[string]string{"fromMap": "\tYAML cannot\n  hold this\n", "leading": "\nnor this\n", "large": strings.Repeat("0123456789abcdef", 2000)}
		secret := map[string]string{"inline": "-hush-inline ", "literal": "hush-literal\n", "fromSecret": "\n hush-pem\r\nsecond line\r\n"}
		env := map[string]string{
			"LITERAL": " as is ", "FROM_SECRET": "hush-ref\n", "FROM_ENVS": "a=b\n", "FROM_ENV_SECRETS": "hush-env", "PULUMI_ACCESS_TOKEN": "hush-token",
		}
		want := map[string]string{}
		for _, texts := range []map[string]string{awkwardTexts, plain, secret} {
			maps.Copy(want, texts)
		}
		// The YAML language host parses whatever looks like JSON, so only the stack's settings can show those.
		maps.DeleteFunc(want, func(_, text string) bool { return json.Valid([]byte(text)) })
		program := echoProgram(slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(env)))
		program += "  settings: {fn::readFile: ./Pulumi.dev.yaml}\n  count: ${count}\n  zones: ${zones}\n  tags: ${tags}\n"
		program = strings.Replace(program, "config:\n",
			"config:\n  count: {type: integer}\n  zones: {type: array, items: {type: string}}\n  tags: {type: object}\n", 1)
		maps.Copy(want, env)
		maps.Copy(want, map[string]string{"count": "3", "zones": `["a","007","\nled by a line break\n","\tled by\na tab"]`, "tags": `{"on":true,"team":"blue"}`})

		w.create(
			&corev1.ConfigMap{ObjectMeta: named("values.v1"), Data: map[string]string{
				"text": plain["fromMap"], "large": plain["large"], "tags": "\ufeff{\"team\": \"blue\",\r\n \"on\": true}\r\n",
			}},
			&corev1.ConfigMap{ObjectMeta: named("envs"), Data: map[string]string{"FROM_ENVS": env["FROM_ENVS"]}},
			fixture.Secret("env-secrets", "FROM_ENV_SECRETS", env["FROM_ENV_SECRETS"]),
			secretOfStrings("values.v1", map[string]string{"pem": secret["fromSecret"], "ref": env["FROM_SECRET"], "accessToken": "hush-token\n"}))
		w.deploy("app", program, w.recordCLI(harness.StateDir), withConfigJSON(`{"count": 3, "app:zones": `+want["zones"]+`, "other:a.b": "literal"}`),
			func(stack *v1.Stack) {
				spec := &stack.Spec
				for key, text := range awkwardTexts {
					spec.Config[key] = apiextensionsv1.JSON{Raw: value(json.Marshal(text))}
				}
				spec.Config["leading"] = apiextensionsv1.JSON{Raw: value(json.Marshal(plain["leading"]))}
				spec.ConfigRef = map[string]v1.ConfigMapRef{
					"fromMap": {Name: "values.v1", Key: "text"}, "large": {Name: "values.v1", Key: "large"}, "tags": {Name: "values.v1", Key: "tags", JSON: true},
				}
				spec.Secrets = map[string]string{"inline": secret["inline"]}
				spec.SecretsRef = map[string]v1.ResourceRef{"literal": fixture.Literal(secret["literal"]), "fromSecret": fixture.FromSecret("values.v1", "pem")}
				spec.EnvRefs["LITERAL"], spec.EnvRefs["FROM_SECRET"] = fixture.Literal(env["LITERAL"]), fixture.FromSecret("values.v1", "ref")
				spec.Envs, spec.EnvSecrets, spec.AccessTokenSecret = []string{"envs"}, []string{"env-secrets"}, "values.v1"
				spec.WorkspaceTemplate.Spec.Stacks = []v1.WorkspaceStack{{Name: "dev", Config: []v1.ConfigItem{
					{Key: "other:nested.leaf", Path: true, ValueFrom: &v1.ConfigValueFrom{Env: "FROM_ENVS"}},
					{Key: "other:nested.hidden", Path: true, Secret: true, ValueFrom: &v1.ConfigValueFrom{Env: "FROM_SECRET"}},
				}}}
			})
		w.ready("app")
		got := w.outputTexts("app")
		for key, text := range want {
			Expect(got).To(HaveKey(key))
			Expect(fmt.Sprintf("%q", got[key])).To(Equal(fmt.Sprintf("%q", text)), key)
		}
		var settings struct{ Config map[string]json.RawMessage }
		must(yaml.Unmarshal([]byte(got["settings"]), &settings))
		for key, text := range awkwardTexts {
			Expect(settings.Config["app:"+key]).To(MatchJSON(value(json.Marshal(text))), key)
		}
		Expect(settings.Config["other:a.b"]).To(MatchJSON(`"literal"`))
		Expect(string(settings.Config["other:nested"])).To(MatchRegexp(`^{"hidden":{"secure":"v1:[^"]+"},"leaf":"a=b\\n"}$`))
		Expect(got["settings"]).NotTo(ContainSubstring("hush"))
		Expect(w.commandLines()).To(And(ContainElement(HavePrefix("config set")), Not(ContainElement(ContainSubstring("hush")))))
	})

	It("hands ESC environments to Pulumi, which refuses them on a self-managed backend", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a"), func(stack *v1.Stack) { stack.Spec.Environment = []string{"team/shared"} })
		Expect(w.waiting("app", v1.ReasonRetrying)).To(ContainSubstring("does not support environments"))
	})

	DescribeTable("keeps secrets readable from one fresh pod to the next, with no stack file checked in",
		func(ctx context.Context, provider, kind string) {
			w := newWorld(ctx)
			w.create(fixture.Secret("db", "password", "first-password"))
			w.deploy("app", "config: {password: {type: string, secret: true}}\n"+fixture.Items("${password}", "a"), func(stack *v1.Stack) {
				stack.Spec.SecretsProvider = provider
				stack.Spec.SecretsRef = map[string]v1.ResourceRef{"password": fixture.FromSecret("db", "password")}
				if kind == "cloud" {
					delete(stack.Spec.EnvRefs, "PULUMI_CONFIG_PASSPHRASE")
					stack.Spec.EnvRefs["VAULT_ADDR"] = fixture.Literal(w.Testbed.VaultAddress())
					stack.Spec.EnvRefs["VAULT_TOKEN"] = fixture.Literal(testbed.VaultToken)
				}
			})
			encryption := func() string {
				var state struct {
					Checkpoint struct {
						Latest struct {
							Provider json.RawMessage `json:"secrets_providers"`
						}
					}
				}
				content := value(w.State.Read(ctx, ".pulumi/stacks/app/dev.json"))
				Expect(string(content)).NotTo(ContainSubstring("-password"))
				must(json.Unmarshal(content, &state))
				return string(state.Checkpoint.Latest.Provider)
			}
			first := w.ready("app").Status.LastUpdate.Name
			before := encryption()
			Expect(before).To(MatchRegexp(`"type": ?"%s"`, kind))

			w.setSecretKey("db", "password", "second-password")
			w.readyAfter("app", first)
			Expect(w.cloud()).To(ConsistOf("a=second-password"))
			Expect(encryption()).To(MatchJSON(before))

			w.deleteStack("app")
			w.gone("app")
			Expect(w.effects()).To(HaveExactElements("create a", "update a", "delete a"))
		},
		Entry("under a passphrase", specTimeout, "passphrase", "passphrase"),
		Entry("under a key in Vault", specTimeout, "hashivault://stacks", "cloud"),
	)
})
