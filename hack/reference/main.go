// Command reference prints docs/reference.md from the CRDs that it is given.
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

const head = `<!-- Generated from apis/v1 by "make generate". Do not edit. -->

# Reference

Stack and Program are in ` + "`pulumi.com/v1`" + `, and StackOperation is in ` + "`stackjob.io/v1`" + `.
A field marked * is required within its parent. ` + "`[]`" + ` is each item of a list,
and ` + "`.*`" + ` each value of a map. Labels and annotations are in [results](results.md) and [reasons](reasons.md#annotations).
`

const resourceRef = "[ResourceRef](#resourceref)"

// kubernetesTypes are described by Kubernetes, and not again here.
var kubernetesTypes = map[string]string{
	"spec.workspaceTemplate.spec.env": "list of EnvVar", "spec.workspaceTemplate.spec.envFrom": "list of EnvFromSource",
	"spec.workspaceTemplate.spec.resources": "ResourceRequirements", "status.conditions": "list of Condition",
}

type schema = apiextensionsv1.JSONSchemaProps

func main() {
	fmt.Print(head)
	var ref *schema
	for _, path := range os.Args[1:] {
		var crd apiextensionsv1.CustomResourceDefinition
		content, err := os.ReadFile(path)
		if err == nil {
			err = yaml.Unmarshal(content, &crd)
		}
		if err != nil {
			log.Fatal(err)
		}
		root := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		fmt.Printf("\n## %s\n\n%s\n", crd.Spec.Names.Kind, oneLine(root.Description))
		for _, part := range []string{"spec", "program", "status"} {
			if field, found := root.Properties[part]; found {
				table(crd.Spec.Names.Kind+" "+part, func() { row(part, field, false) })
			}
		}
		if refs, found := root.Properties["spec"].Properties["envRefs"]; found {
			ref = refs.AdditionalProperties.Schema
		}
	}
	if ref != nil {
		table("ResourceRef", func() { children("", *ref) })
	}
}

func table(title string, rows func()) {
	fmt.Printf("\n### %s\n\n| Field | Type | Meaning |\n|---|---|---|\n", title)
	rows()
}

func row(path string, field schema, required bool) {
	kind, inner, suffix := describe(field)
	if known, found := kubernetesTypes[path]; found {
		kind, inner = known, schema{}
	}
	mark := ""
	if required {
		mark = ` \*`
	}
	fmt.Printf("| `%s`%s | %s | %s |\n", path, mark, kind, oneLine(field.Description))
	children(path+suffix+".", inner)
}

func children(prefix string, parent schema) {
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		row(prefix+name, parent.Properties[name], slices.Contains(parent.Required, name))
	}
}

// describe names a field's type, and returns the object whose fields come under it.
func describe(field schema) (kind string, inner schema, suffix string) {
	has := func(name string) bool { return field.Properties[name].Type != "" }
	switch {
	case has("literal") && has("secret"):
		return resourceRef, schema{}, ""
	case has("key") && has("optional"):
		return "SecretKeySelector", schema{}, ""
	case field.Items != nil:
		kind, inner, suffix = describe(*field.Items.Schema)
		return "list of " + kind, inner, "[]" + suffix
	case field.AdditionalProperties != nil:
		kind, inner, suffix = describe(*field.AdditionalProperties.Schema)
		return "map of " + kind, inner, ".*" + suffix
	case field.Type == "":
		return "any", field, ""
	case field.Format == "date-time":
		return "time", field, ""
	case strings.Contains(field.Pattern, "ms|s|m|h"):
		return "duration", field, ""
	}
	return field.Type, field, ""
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(text, "|", `\|`)), " ")
}
