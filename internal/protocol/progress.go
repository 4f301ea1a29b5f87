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

// Progress is how far an update has come. If the runner is killed, the operator takes the steps for the run's report from here.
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

// ProgressMark returns the text that the runner keeps in its termination message file while an update runs. The runner rewrites that file
// whenever a step begins, which is much quicker than a write to the ConfigMap. So after a kill, the count in the message shows whether
// progress.json lists every step that had begun.
func ProgressMark(begun int) string { return fmt.Sprintf("stackjob: %d steps have begun", begun) }

// readProgress parses the value of KeyProgress. It returns nil if the text is empty or invalid.
func readProgress(text string) *Progress {
	progress, err := decode[Progress](strings.NewReader(text))
	if err != nil || progress.bound() != nil {
		return nil
	}
	return progress
}

// AfterKill returns the steps of an update whose runner has died, with each step that was planned or started marked as not done or unknown.
// whole says that the list is complete: nothing was omitted from it, and the runner's termination message shows that no further step had
// begun.
func (p *Progress) AfterKill(terminationMessage string) (steps []Step, whole bool) {
	upToDate := terminationMessage == ProgressMark(p.Begun)
	return Interrupted(p.Steps, upToDate), upToDate && p.Omitted == 0
}
