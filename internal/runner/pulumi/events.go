package pulumi

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/stackjob/stackjob/internal/protocol"
)

// event has the fields of an engine event that the runner needs. The SDK's apitype.EngineEvent would decode
// every property of every resource into maps, which takes much more memory.
type event struct {
	Prelude    *struct{}    `json:"preludeEvent"`
	Diagnostic *diagnostic  `json:"diagnosticEvent"`
	Started    *stepEvent   `json:"resourcePreEvent"`
	Done       *stepEvent   `json:"resOutputsEvent"`
	Failed     *stepEvent   `json:"resOpFailedEvent"`
	Policy     *policyEvent `json:"policyEvent"`
	Summary    *struct {
		Changes map[string]int32 `json:"resourceChanges"`
	} `json:"summaryEvent"`
}

type diagnostic struct {
	URN      string `json:"urn"`
	Message  string `json:"message"`
	Severity string `json:"severity"`
}

type policyEvent struct {
	URN     string `json:"resourceUrn"`
	Message string `json:"message"`
	Rule    string `json:"policyName"`
	Pack    string `json:"policyPackName"`
	Level   string `json:"enforcementLevel"`
}

type stepEvent struct {
	Planning bool         `json:"planning"`
	Metadata stepMetadata `json:"metadata"`
}

type stepMetadata struct {
	Op   string `json:"op"`
	URN  string `json:"urn"`
	Type string `json:"type"`
	// Keys names the properties whose change requires a replacement.
	Keys         []string            `json:"keys"`
	Diffs        []string            `json:"diffs"`
	DetailedDiff map[string]struct{} `json:"detailedDiff"`
	Old          *eventResource      `json:"old"`
	New          *eventResource      `json:"new"`
}

// eventResource is a resource before or after a step. Pulumi has masked its secret properties.
type eventResource struct {
	Resource
	Custom bool `json:"custom"`
	// External says that the program only reads the resource.
	External bool `json:"external"`
}

func (m *stepMetadata) isDefaultProvider() bool {
	return isDefaultProvider(m.URN)
}

func isDefaultProvider(urn string) bool {
	resourceType, name := protocol.SplitURN(urn)
	return strings.HasPrefix(resourceType, providerType) && strings.HasPrefix(name, "default")
}

// properties names the properties that the provider finds changed, up to maxProperties of them.
func (m *stepMetadata) properties() []string {
	names := sortedSet(slices.Collect(maps.Keys(m.DetailedDiff)), m.Diffs)
	return names[:min(len(names), maxProperties)]
}

// changedPaths returns the paths of the properties that the provider finds changed, as precisely as it names them.
// Where no provider has a say, it returns the empty path, which overlaps every other.
func (m *stepMetadata) changedPaths() []string {
	if m.Op == "same" || !m.New.Custom {
		return []string{""}
	}
	if len(m.DetailedDiff) > 0 {
		return slices.Collect(maps.Keys(m.DetailedDiff))
	}
	return slices.Concat(m.Diffs, m.Keys)
}

func sortedSet(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// takeLine adds one line of the event log to the report.
func (r *Report) takeLine(line []byte) {
	var e event
	if json.Unmarshal(line, &e) == nil {
		r.take(&e)
	} else if len(bytes.TrimSpace(line)) > 0 {
		r.Incomplete = true
	}
}
