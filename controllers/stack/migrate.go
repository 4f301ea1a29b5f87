package stack

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/refs"
)

// formerDigests maps each digest that an earlier release would have stored for the current values to the digest that this release makes.
func formerDigests(seen *observation, used []refs.Ref) map[string]string {
	inputs, objects := &seen.Inputs, seen.objects
	answer := seen.Stack.Annotations[v1.AnnotationResolvePending]
	former := map[string]string{
		objects.FirstReleaseDigest(used, refs.Credential, answer, seen.source.artifactDigest()): inputs.CredentialsDigest,
	}
	if !strings.HasPrefix(inputs.ConfigDigest, programPrefix) {
		former[objects.FirstReleaseDigest(used, refs.Config, "")] = inputs.ConfigDigest
		return former
	}

	// It is slow to search for the text that an earlier release rendered from a Program, so only the first pass after an upgrade does it.
	status := &seen.Stack.Status
	if status.LastSeen != nil && strings.HasPrefix(status.LastSeen.ConfigDigest, programPrefix) {
		return former
	}
	sought := sets.New(decide.ConfigDigests(status)...)
	for text := range seen.source.program.FormerTexts() {
		if sought.Len() == 0 {
			break
		}
		for _, digest := range []string{objects.Digest(used, refs.Config, text), objects.FirstReleaseDigest(used, refs.Config, text)} {
			former[digest] = inputs.ConfigDigest
			sought.Delete(digest)
		}
	}
	return former
}
