package outputs

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// maxAnnotationBytes limits the annotations that describe the outputs. Kubernetes allows 256 KiB for all of an object's annotations.
const maxAnnotationBytes = 200 << 10

// SecretContent is what the Stack's outputs Secret is to hold.
type SecretContent struct {
	// Omitted names the outputs that do not fit.
	Omitted []string

	data map[string][]byte
	// secretKeys lists the keys whose outputs are secret.
	secretKeys []string
	// names maps a key to its output's name wherever the two differ, as db_host and "db host" do. It covers omitted outputs too.
	names map[string]string
}

// ForSecret returns the content of the Stack's outputs Secret. A string is stored without quotes, and any other value as JSON.
func (s *Set) ForSecret() SecretContent {
	content := SecretContent{data: map[string][]byte{}, secretKeys: []string{}, names: map[string]string{}}
	names := s.smallestFirst()
	keys := protocol.OutputKeys(names)
	room := protocol.MaxObjectBytes
	for _, name := range names {
		key := keys[name]
		if key != name {
			content.names[key] = name
		}
		value := unquoted(s.values[name])
		if s.values[name] == nil || len(key)+len(value) > room {
			content.Omitted = append(content.Omitted, name)
			continue
		}
		content.data[key] = value
		room -= len(key) + len(value)
		if s.secret[name] {
			content.secretKeys = append(content.secretKeys, key)
		}
	}
	slices.Sort(content.secretKeys)
	return content
}

// WriteTo replaces the Secret's data, and the annotations that describe the data.
func (c SecretContent) WriteTo(secret *corev1.Secret) {
	secret.Data = c.data
	secretKeys, _ := json.Marshal(c.secretKeys) // Strings always encode.
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, v1.AnnotationSecretOutputs, string(secretKeys))
	if len(c.names) == 0 {
		delete(secret.Annotations, protocol.AnnotationOutputNames)
		return
	}
	secret.Annotations[protocol.AnnotationOutputNames] = c.namesWithin(maxAnnotationBytes - len(secretKeys))
}

// namesWithin renders the names as a JSON object. If they do not all fit, the longest are left out.
func (c SecretContent) namesWithin(room int) string {
	keys := slices.Sorted(maps.Keys(c.names))
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(len(c.names[a]), len(c.names[b])) })
	fitting := map[string]string{}
	for _, key := range keys {
		room -= len(key) + quotedSize(c.names[key]) + len(`"":,`)
		if room < 0 {
			break
		}
		fitting[key] = c.names[key]
	}
	text, _ := json.Marshal(fitting) // Strings always encode.
	return string(text)
}
