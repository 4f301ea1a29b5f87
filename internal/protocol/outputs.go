package protocol

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// AnnotationOutputNames is on an outputs Secret in which some key differs from the name of its output. It maps each such key to
// the output's name, as a JSON object.
const AnnotationOutputNames = "stackjob.io/output-names"

// CutOutput replaces a value that is too large for outputs.json. The status then shows it too.
const CutOutput = "[cut]"

var notInKey = regexp.MustCompile(`[^-._a-zA-Z0-9]`)

// OutputKey makes a legal key of a Secret from an output's name. Several names may give the same key.
func OutputKey(name string) string {
	key := notInKey.ReplaceAllString(name, "_")
	if key == "" || key == "." || strings.HasPrefix(key, "..") {
		key = "_" + key
	}
	return key[:min(len(key), 240)]
}

// SuffixedOutputKey is the key of an output whose name gives the same OutputKey as another's.
func SuffixedOutputKey(name string) string { return OutputKey(name) + "_" + v1.Digest(name)[:6] }

// OutputKeys gives each of a stack's outputs a unique key in the outputs Secret. The keys depend only on the set of names.
func OutputKeys(names []string) map[string]string {
	claims := map[string]int{}
	for _, name := range names {
		claims[OutputKey(name)]++
	}
	keys := map[string]string{}
	for _, name := range slices.Sorted(slices.Values(names)) {
		key := OutputKey(name)
		if key != name && claims[key] > 1 {
			key = SuffixedOutputKey(name)
			for n := 2; claims[key] > 0; n++ {
				key = SuffixedOutputKey(name) + "_" + strconv.Itoa(n)
			}
			claims[key] = 1
		}
		keys[name] = key
	}
	return keys
}
