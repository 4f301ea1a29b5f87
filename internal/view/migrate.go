package view

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// earlierThanListed finds the deployment to roll back to for a Stack that an earlier release has deployed. Releases up to the commit
// af1c568 did not write status.deployed, so their deployments are known only from status.lastUpdate and from the logbooks.
func earlierThanListed(history []Run, stack *v1.Stack) *v1.Deployment {
	update, listed := stack.Status.LastUpdate, stack.Status.Deployed
	if len(listed) == 0 && update.LastSuccessfulCommit != "" && update.LastSuccessfulCommit != update.LastAttemptedCommit {
		return &v1.Deployment{Revision: update.LastSuccessfulCommit}
	}
	firstTooNew := slices.IndexFunc(history, func(r Run) bool {
		isListed := len(listed) > 0 && r.Number() >= v1.RunSequence(listed[0].Run)
		return isListed || (r.Ended() && r.Result.Revision == update.LastAttemptedCommit)
	})
	if firstTooNew >= 0 {
		history = history[:firstTooNew]
	}
	earlier := lastMatching(history, func(r Run) bool {
		return r.Kind.Name == protocol.KindUpdate && r.Operation == v1.OperationUp && r.Phase == RunSucceeded
	})
	return earlier.deployment()
}

// parseFirstReleaseSummary reads a run's changes from the table in its summary.md. The first release stored them nowhere else.
func parseFirstReleaseSummary(summary string) []protocol.Change {
	var changes []protocol.Change
	openFence := ""
	for text := range strings.Lines(protocol.Plain(summary)) {
		text = strings.TrimSpace(text)
		// The block of code with the error message is skipped, since a line of the message may look like a row of the table.
		switch {
		case openFence != "":
			if text == openFence {
				openFence = ""
			}
		case strings.HasPrefix(text, "```") && strings.TrimLeft(text, "`") == "text":
			openFence = strings.TrimSuffix(text, "text")
		default:
			if change, ok := parseSummaryRow(text); ok {
				changes = append(changes, change)
			}
		}
	}
	return changes
}

func parseSummaryRow(row string) (protocol.Change, bool) {
	cells := strings.Split(row, "|")
	if len(cells) != 7 {
		return protocol.Change{}, false
	}
	change := protocol.Change{
		Op:    codeSpanText(cells[1]),
		Type:  codeSpanText(cells[2]),
		Name:  codeSpanText(cells[3]),
		State: protocol.StepState(strings.TrimSpace(cells[5])),
	}
	if properties := codeSpanText(cells[4]); properties != "" {
		change.Properties = strings.Split(properties, ", ")
	}
	return change, change.State.Known()
}

// codeSpanText returns the text between the backticks of a Markdown code span.
func codeSpanText(cell string) string {
	return Line(strings.TrimSpace(strings.Trim(strings.TrimSpace(cell), "`")))
}

// firstReleaseOutputNames returns the names that an output may have in a status that the first release wrote.
// That release listed each output under its key in the Secret, so "db host" is listed as "db_host".
func firstReleaseOutputNames(name string) []string {
	return []string{protocol.SuffixedOutputKey(name), protocol.OutputKey(name)}
}

var keySuffix = regexp.MustCompile(`_[0-9a-f]{6}$`)

// dropFirstReleaseMixUps removes the outputs for which the status and the Secret disagree. The first release listed both "a b"
// and "a/b" as "a_b" in the status, so "a_b" may have one output's value there and the other's value in the Secret.
func (o Outputs) dropFirstReleaseMixUps(secret *corev1.Secret) {
	for key := range secret.Data {
		_, hasName := o.namesByKey[key]
		_, inStatus := o.byName[key]
		if hasName || inStatus {
			continue
		}
		sharedKey := keySuffix.ReplaceAllString(key, "")
		if data, inSecret := secret.Data[sharedKey]; inSecret && o.byName[sharedKey].Text() != string(data) {
			delete(o.byName, sharedKey)
		}
	}
}
