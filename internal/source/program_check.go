package source

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
)

const toMeanNone = `To have no resources, write "resources: {}" under program`

// checkBody refuses a body in which Pulumi would overlook resources, and so delete them. Pulumi YAML silently ignores a key that it
// does not know, such as a misspelt "resource". Pulumi also ignores case in the names of sections.
func checkBody(body object) error {
	if len(body) == 0 {
		return errors.New("it has no body. Put the body under program, at the top level beside metadata and not under spec. " + toMeanNone)
	}
	sections := object{}
	for _, key := range slices.Sorted(maps.Keys(body)) {
		section := strings.ToLower(key)
		if _, repeated := sections[section]; repeated && section == "resources" {
			return errors.New("it has resources twice, in different case, and Pulumi would read only one. Merge the two")
		}
		sections[section] = body[key]
		if path := strayResource(key, body[key]); path != "" {
			return fmt.Errorf("program.%s looks like a resource, but Pulumi reads only those directly under program.resources. "+
				"Check the spelling and the indentation", path)
		}
	}
	resources, listed := sections["resources"]
	if _, isMap := resources.(object); listed && !isMap {
		return errors.New("program.resources is empty or not a map. Indent each resource under it, by name. " + toMeanNone)
	}
	if !listed && !worksWithoutResources(sections) {
		return fmt.Errorf("it has no resources, outputs, components or invokes, but only %q. Check the spelling and the indentation. %s",
			slices.Sorted(maps.Keys(body)), toMeanNone)
	}
	return nil
}

// strayResource returns the path of a resource that is misplaced in one section of the body, or "" if there is none.
func strayResource(key string, value any) string {
	entries, _ := value.(object)
	switch section := strings.ToLower(key); section {
	case "resources":
		// A resource that is indented too far becomes a field of the resource before it.
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			fields, _ := entries[name].(object)
			for _, field := range slices.Sorted(maps.Keys(fields)) {
				if isResource(fields[field]) && !strings.EqualFold(field, "properties") {
					return key + "." + name + "." + field
				}
			}
		}
		return ""
	case "config", "configuration", "variables", "outputs":
		// These sections can hold any data, even data that looks like a resource. Only an indented "resources:" is a mistake.
		return findResource(key+".resources", entries["resources"])
	case "components":
		return ""
	}
	// By convention, a key that begins with x- only holds YAML anchors.
	if strings.HasPrefix(key, "x-") {
		return ""
	}
	return findResource(key, value)
}

// findResource returns the path of the first resource in the value, at any depth.
func findResource(path string, value any) string {
	if isResource(value) {
		return path
	}
	switch value := value.(type) {
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if found := findResource(path+"."+key, value[key]); found != "" {
				return found
			}
		}
	case []any:
		for i, item := range value {
			if found := findResource(fmt.Sprintf("%s[%d]", path, i), item); found != "" {
				return found
			}
		}
	}
	return ""
}

func isResource(value any) bool {
	fields, _ := value.(object)
	token, _ := fields["type"].(string)
	return strings.Contains(token, ":")
}

// invoke matches the JSON key of fn::invoke, and of its short form, such as fn::aws:ec2:getVpc.
var invoke = regexp.MustCompile(`(?i)"fn::(invoke"|[\w-]+:)`)

// worksWithoutResources reports whether a body that lists no resources still does something.
func worksWithoutResources(sections object) bool {
	outputs, _ := sections["outputs"].(object)
	components, _ := sections["components"].(object)
	variables, _ := json.Marshal(sections["variables"]) // The value was decoded from JSON, so it encodes.
	runtime := sections["runtime"]
	if long, ok := runtime.(object); ok && long["options"] == nil {
		runtime = long["name"]
	}
	codeIsElsewhere := sections["main"] != nil || (runtime != nil && runtime != "yaml")
	return len(outputs) > 0 || len(components) > 0 || invoke.Match(variables) || codeIsElsewhere
}
