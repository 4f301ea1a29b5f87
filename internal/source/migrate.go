package source

import (
	"iter"

	"gopkg.in/yaml.v3"
	k8syaml "sigs.k8s.io/yaml"
)

// FormerTexts yields the texts of Pulumi.yaml that stackjob's releases up to the commit af1c568 may have rendered for a project.
// Those releases stored a digest of the text, and a Stack whose digest is recognized does not run again at the upgrade.
// Their YAML library put keys such as node1Disk and node12Disk in a random order,
// so the only way to find the text is to render again until the digest matches.
func (p Project) FormerTexts() iter.Seq[string] {
	const (
		mostRenderings = 200
		mostBytes      = 20 << 20
	)
	return func(yield func(string) bool) {
		for range min(mostRenderings, mostBytes/len(p.File)) {
			if !yield(formerText(p.body)) {
				return
			}
		}
	}
}

func formerText(body object) string {
	if plain, err := k8syaml.Marshal(body); err == nil && readsBackAs(plain, body) {
		return string(plain)
	}
	quoted, _ := yaml.Marshal(nodeOf(body, yaml.DoubleQuotedStyle)) // Render has shown that this body encodes.
	return string(quoted)
}
