package protocol

import (
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// KeyProgress holds the steps of an update while it runs. It is removed when the result is written.
const KeyProgress = "progress.json"

// maxProgressBytes keeps the frequent writes of KeyProgress small.
const maxProgressBytes = 256 << 10

// Progress is how far an update has come. If the runner is killed, the operator reports the steps from it.
type Progress struct {
	Changes
	// Begun counts the steps that the update had begun when this was written.
	Begun int `json:"begun"`
}

// WriteProgress puts the steps of an update into its ConfigMap.
func WriteProgress(cm *corev1.ConfigMap, steps []Step, begun int) {
	encoded, _ := json.Marshal(Progress{Changes: changesThatFit(steps, maxProgressBytes), Begun: begun}) // it always encodes
	put(cm, KeyProgress, string(encoded))
}

// ProgressMark is the runner's termination message while an update runs. The runner rewrites that file whenever a step begins,
// which is much quicker than a write to the ConfigMap. So after a kill, the mark shows whether KeyProgress knows of every step.
func ProgressMark(begun int) string { return fmt.Sprintf("stackjob: %d steps have begun", begun) }

// readProgress returns nil unless the text can be read.
func readProgress(text string) *Progress {
	progress, err := decode[Progress](strings.NewReader(text))
	if err != nil || progress.bound() != nil {
		return nil
	}
	return progress
}

// AfterKill returns the steps of an update whose runner has died, given the termination message that it left.
// whole says that the update has begun no step which is missing from them.
func (p *Progress) AfterKill(terminationMessage string) (steps []Step, whole bool) {
	upToDate := terminationMessage == ProgressMark(p.Begun)
	return Interrupted(p.Steps, upToDate), upToDate && p.Omitted == 0
}
