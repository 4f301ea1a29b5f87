package helm

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// interruptedChart stands for the chart of a revision that FailInstall ended. The provider upgrades a
	// release only if its inputs differ, whatever its status, and an import takes them from the revision.
	interruptedChart = "stackjob-interrupted-install"

	// failure is a merge patch of a revision. The values go because an import would put them into
	// the state and the log in clear text, and some may be secret.
	failure = `{"info": {"status": "failed", "description": "Helm was killed in mid-install"},
		"chart": {"metadata": {"name": "` + interruptedChart + `"}}, "config": null}`

	revisionKey = "release"
	// maxRevisionBytes bounds what a Secret of 1 MiB may unpack to.
	maxRevisionBytes = 64 << 20
)

// FailInstall marks the release's last revision as failed if it is ours, as Helm does when it is
// told to stop. The release can then be imported, and upgraded or uninstalled. Removing the revision
// would not do: it is all that knows of the objects that the install has made.
func (r Release) FailInstall(ctx context.Context, ours Ours) (failed bool, err error) {
	secrets, revisions, err := r.revisions(ctx, r.selector())
	if err != nil || len(revisions) == 0 {
		return false, err
	}
	last := slices.MaxFunc(revisions, func(a, b corev1.Secret) int { return cmp.Compare(number(a), number(b)) })
	if !ours(last.CreationTimestamp.Time) {
		return false, nil
	}
	patched, err := patchRevision(last.Data[revisionKey], failure)
	if err != nil {
		return false, fmt.Errorf("the Secret %s: %w", last.Name, err)
	}
	last.Labels["status"], last.Data[revisionKey] = "failed", patched
	_, err = secrets.Update(ctx, &last, metav1.UpdateOptions{})
	return err == nil, err
}

// HalfInstalled reports whether these are the inputs of a release that was imported after FailInstall.
func HalfInstalled(inputs json.RawMessage) bool {
	var release struct {
		Chart text `json:"chart"`
	}
	return json.Unmarshal(inputs, &release) == nil && release.Chart == interruptedChart
}

func number(revision corev1.Secret) int {
	version, _ := strconv.Atoi(revision.Labels["version"]) // a Secret without one is not the last
	return version
}

// patchRevision edits what Helm stores: JSON, compressed and then in base64.
func patchRevision(stored []byte, patch string) ([]byte, error) {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(stored)))
	if err != nil {
		return nil, err
	}
	revision, err := io.ReadAll(io.LimitReader(unzipped, maxRevisionBytes))
	if err != nil {
		return nil, err
	}
	if revision, err = jsonpatch.MergePatch(revision, []byte(patch)); err != nil {
		return nil, err
	}
	var zipped bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&zipped, gzip.BestCompression) // the level is valid
	_, err = writer.Write(revision)
	err = errors.Join(err, writer.Close())
	return base64.StdEncoding.AppendEncode(nil, zipped.Bytes()), err
}
