package stackconfig

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"

	"github.com/stackjob/stackjob/internal/protocol"
)

// maxIndex bounds an index in a path. For hosts[999999999], Pulumi would allocate a list of that length.
const maxIndex = 9999

// place is where a value is in a stack's configuration. For shop:db.hosts[0], the namespace is shop,
// and the path is db, hosts, 0.
type place struct {
	namespace string
	path      resource.PropertyPath
}

// placeOf parses an item's key.
func placeOf(project string, item protocol.ConfigItem) (place, error) {
	if !item.Path {
		key, err := config.ParseKey(qualified(project, item.Key))
		return place{key.Namespace(), resource.PropertyPath{key.Name()}}, err
	}
	// Only a colon before the first bracket ends a namespace. In labels["app:name"], the colon is part of a name.
	head, _, _ := strings.Cut(item.Key, "[")
	key, err := config.ParseKey(qualified(project, head))
	if err != nil {
		return place{}, err
	}
	path, err := resource.ParsePropertyPathStrict(key.Name() + item.Key[len(head):])
	if err != nil {
		return place{}, fmt.Errorf("the key is not a path such as db.hosts[0]: %w", err)
	}
	for _, element := range path {
		if index, isIndex := element.(int); isIndex && (index < 0 || index > maxIndex) {
			return place{}, fmt.Errorf("an index in a path is between 0 and %d", maxIndex)
		}
	}
	if len(path) > 0 {
		if name, _ := path[0].(string); name != "" {
			return place{key.Namespace(), path}, nil
		}
	}
	return place{}, errors.New("a path begins with a name, as db.hosts[0] does")
}

func qualified(project, key string) string {
	if strings.Contains(key, ":") {
		return key
	}
	return project + ":" + key
}

func (p place) String() string { return p.namespace + ":" + p.path.String() }

func (p place) nested() bool { return len(p.path) > 1 }

func (p place) below(element any) place {
	return place{p.namespace, append(slices.Clone(p.path), element)}
}

// overlaps reports whether the places are the same, or one lies within the other.
func (p place) overlaps(other place) bool {
	common := min(len(p.path), len(other.path))
	return p.namespace == other.namespace && slices.Equal(p.path[:common], other.path[:common])
}

// key converts the place to a key of Pulumi's SDK.
func (p place) key() config.Key {
	if p.nested() {
		return config.MustMakeKey(p.namespace, p.path.String())
	}
	return config.MustMakeKey(p.namespace, fmt.Sprint(p.path[0]))
}

func (p place) set(values config.Map, value config.Value) error {
	return values.Set(p.key(), value, p.nested())
}

func (p place) get(values config.Map) (config.Value, bool) {
	value, found, _ := values.Get(p.key(), p.nested()) // An error means that the path leads nowhere, so found is false.
	return value, found
}
