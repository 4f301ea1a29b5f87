package helm

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/stackjob/stackjob/internal/shell"
)

// An interrupted revision is marked as failed, as Helm itself does when it is told to stop.
// Removing the revision would lose the only list of the objects that it has made.
// The constants below are the merge patches that are applied to the revision along with its new status.
const (
	// The provider upgrades a release only if it differs from the program, even if the release has failed. So these patches make the
	// revision differ. They spoil the chart's name, which an import reads, or the chart's version, which a refresh reads.
	interruptedChart = "stackjob-interrupted-install"
	spoilChartName   = `{"chart": {"metadata": {"name": "` + interruptedChart + `"}}}`
	spoilVersion     = `{"chart": {"metadata": {"version": "0.0.0-interrupted"}}}`
	// An import or a refresh would copy the revision's values into the state in clear text, even those that are secret.
	// So dropValues removes them.
	dropValues = `{"config": null}`
)

// IsOurs reports whether a run of this Stack began a revision, and the process that was working on the revision is known to be dead.
type IsOurs func(Revision) bool

// FailInstall marks the release's last revision as failed if isOurs accepts it, and reports whether it did.
// The release can then be imported.
func (r Release) FailInstall(ctx context.Context, isOurs IsOurs, keepValues bool) (changed bool, err error) {
	history, err := r.history(ctx)
	if err != nil || len(history) == 0 || !isOurs(history[0]) {
		return false, err
	}
	patches := []string{spoilChartName}
	if !keepValues {
		patches = append(patches, dropValues)
	}
	err = history[0].fail(ctx, patches...)
	return err == nil, err
}

// FailUpgrade marks the release's last revision as failed if it is pending and isOurs accepts it, and reports whether it did.
// After a refresh, the next update then upgrades the release again.
func (r Release) FailUpgrade(ctx context.Context, isOurs IsOurs) (changed bool, err error) {
	history, err := r.history(ctx)
	if err != nil || len(history) == 0 || !history[0].pending() || !isOurs(history[0]) {
		return false, err
	}
	// An uninstall deletes only the objects of the last revision, but after half an upgrade the cluster may also have objects of the
	// revision before it. So the failed revision is made to list the objects of both.
	listBoth, err := joinManifests(history[:min(len(history), 2)])
	if err != nil {
		return false, err
	}
	err = history[0].fail(ctx, spoilVersion, dropValues, listBoth)
	return err == nil, err
}

// joinManifests returns a merge patch that makes a revision list the objects of all the given revisions.
func joinManifests(revisions []Revision) (string, error) {
	const separator = "\n---\n"
	var joined, own struct {
		Manifest string `json:"manifest"`
	}
	for _, revision := range revisions {
		content, err := revision.read()
		if err != nil {
			return "", err
		}
		own.Manifest = ""
		if err := json.Unmarshal(content, &own); err != nil {
			return "", err
		}
		for document := range strings.SplitSeq("\n"+own.Manifest, separator) {
			document = strings.TrimSpace(document)
			if document != "" && !strings.Contains(joined.Manifest, separator+document+"\n") {
				joined.Manifest += separator + document + "\n"
			}
		}
	}
	patch, err := json.Marshal(joined)
	return string(patch), err
}

// HalfInstalled reports whether these are the inputs of a release that was imported after FailInstall.
func HalfInstalled(inputs json.RawMessage) bool {
	var release struct {
		Chart text `json:"chart"`
	}
	return json.Unmarshal(inputs, &release) == nil && release.Chart == interruptedChart
}

// RepairCommand is the command with which a person removes the release's pending revision.
func (r Release) RepairCommand() string {
	return "kubectl -n " + shell.Word(r.Namespace) + " delete secret -l " +
		shell.Word(r.selector()+",status in (pending-install,pending-upgrade,pending-rollback)")
}

// UninstallCommand is the command by which a person removes the release.
func (r Release) UninstallCommand() string {
	return "helm -n " + shell.Word(r.Namespace) + " uninstall " + shell.Word(r.Name)
}
