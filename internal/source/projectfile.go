package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/encoding"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"gopkg.in/yaml.v3"
)

const projectFile = "Pulumi.yaml"

// render writes the body as YAML that Pulumi reads back unchanged, with its keys in order.
// It prefers strings without quotes, because people see the file in Pulumi's errors.
// But the YAML library garbles some such strings, and if that happens render quotes every string.
func render(body object) ([]byte, error) {
	const plainStyle = 0
	if plain, err := yaml.Marshal(nodeOf(body, plainStyle)); err == nil && readsBackAs(plain, body) {
		return plain, nil
	}
	return yaml.Marshal(nodeOf(body, yaml.DoubleQuotedStyle))
}

func readsBackAs(text []byte, body object) bool {
	read, err := parse(text)
	return err == nil && sameJSON(read, body)
}

// nodeOf returns a YAML tree with every string in the given style. The double-quoted style can hold any string.
func nodeOf(value any, style yaml.Style) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch value := value.(type) {
	case object:
		node.Kind = yaml.MappingNode
		for _, key := range slices.Sorted(maps.Keys(value)) {
			node.Content = append(node.Content, nodeOf(key, style), nodeOf(value[key], style))
		}
	case []any:
		node.Kind = yaml.SequenceNode
		for _, item := range value {
			node.Content = append(node.Content, nodeOf(item, style))
		}
	case string:
		node.Tag = "!!str"
		node.Value = value
		node.Style = style
	case nil:
		node.Value = "null"
	default:
		node.Value = fmt.Sprint(value)
	}
	return node
}

// parse reads a project as Pulumi's YAML runtime does: with the same library, but with "<<" as an ordinary key and not a merge.
func parse(project []byte) (body object, err error) {
	var document yaml.Node
	if err := yaml.Unmarshal(project, &document); err != nil {
		return nil, err
	}
	var unmerge func(*yaml.Node)
	unmerge = func(node *yaml.Node) {
		if node.Tag == "!!merge" {
			node.Tag = "!!str"
		}
		for _, child := range node.Content {
			unmerge(child)
		}
	}
	unmerge(&document)
	err = document.Decode(&body)
	return body, err
}

// sameJSON compares values whose numbers may be of different Go types.
func sameJSON(a, b any) bool {
	aText, aErr := json.Marshal(a)
	bText, bErr := json.Marshal(b)
	return aErr == nil && bErr == nil && bytes.Equal(aText, bText)
}

// checkConfig refuses a config entry that the Pulumi CLI would garble. The CLI writes the project file out and
// reads it again as it loads it, and some strings do not survive that, however they were quoted.
func checkConfig(body object) error {
	config, _ := body["config"].(object)
	for _, key := range slices.Sorted(maps.Keys(config)) {
		var read object
		entry := object{key: config[key]}
		text, err := encoding.YAML.Marshal(entry)
		if err != nil || encoding.YAML.Unmarshal(text, &read) != nil || !sameJSON(read, entry) {
			return fmt.Errorf("program.config.%s has text that Pulumi cannot read whole from there, such as several lines that begin "+
				"with a line break or a tab. Move it to program.variables, or to the Stack's config", key)
		}
	}
	return nil
}

// writeProject puts a rendered project into dir. The CLI fails to load a Pulumi.yaml that has certain strings of several lines.
// Such a program is written to Main.yaml, which only the YAML runtime reads, and Pulumi.yaml keeps only the project's settings.
func writeProject(dir string, project []byte) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if _, err := workspace.LoadProjectBytes(project, projectFile, encoding.YAML); err == nil {
		return os.WriteFile(filepath.Join(dir, projectFile), project, 0o644)
	}
	body, err := parse(project)
	if err != nil {
		return err
	}
	maps.DeleteFunc(body, func(key string, _ any) bool {
		return strings.HasPrefix(key, "x-") ||
			slices.Contains([]string{"configuration", "variables", "resources", "outputs", "components"}, strings.ToLower(key))
	})
	settings, err := yaml.Marshal(nodeOf(body, yaml.DoubleQuotedStyle))
	return errors.Join(err,
		os.WriteFile(filepath.Join(dir, projectFile), settings, 0o644), os.WriteFile(filepath.Join(dir, "Main.yaml"), project, 0o644))
}
