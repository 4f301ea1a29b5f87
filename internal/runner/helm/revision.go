package helm

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	revisionKey = "release"
	// maxRevisionBytes bounds what a Secret of 1 MiB may unpack to.
	maxRevisionBytes = 64 << 20
)

// Revision is the Secret in which Helm records one install, upgrade or rollback of a release.
type Revision struct {
	secret *corev1.Secret
	store  corev1client.SecretInterface
}

// Begun is when Helm began the revision.
func (r Revision) Begun() time.Time { return r.secret.CreationTimestamp.Time }

// Deployed reports whether Helm has finished the revision successfully.
func (r Revision) Deployed() bool { return r.secret.Labels["status"] == "deployed" }

func (r Revision) pending() bool { return strings.HasPrefix(r.secret.Labels["status"], "pending-") }

func (r Revision) number() int {
	version, _ := strconv.Atoi(r.secret.Labels["version"]) // A Secret without a version gets 0, and so counts as the oldest.
	return version
}

// history returns the release's revisions, newest first.
func (r Release) history(ctx context.Context) ([]Revision, error) {
	config, err := r.cluster.ClientConfig()
	if err != nil {
		return nil, err
	}
	config.Timeout = 30 * time.Second
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	store := client.Secrets(r.Namespace)
	list, err := store.List(ctx, metav1.ListOptions{LabelSelector: r.selector()})
	if err != nil {
		return nil, err
	}
	history := make([]Revision, len(list.Items))
	for i := range history {
		history[i] = Revision{secret: &list.Items[i], store: store}
	}
	slices.SortFunc(history, func(a, b Revision) int { return cmp.Compare(b.number(), a.number()) })
	return history, nil
}

func (r Release) selector() string { return "owner=helm,name=" + r.Name }

// read returns the revision as JSON. Helm stores it compressed and then encoded in base64.
func (r Revision) read() (content []byte, err error) {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(r.secret.Data[revisionKey])))
	if err == nil {
		content, err = io.ReadAll(io.LimitReader(unzipped, maxRevisionBytes))
	}
	if err != nil {
		return nil, fmt.Errorf("the Secret %s: %w", r.secret.Name, err)
	}
	return content, nil
}

// fail marks the revision as failed and applies the merge patches. It returns an error if the Secret has changed since it was listed.
func (r Revision) fail(ctx context.Context, patches ...string) error {
	content, err := r.read()
	if err != nil {
		return err
	}
	for _, patch := range append(patches, `{"info": {"status": "failed", "description": "Helm was killed in mid-operation"}}`) {
		if content, err = jsonpatch.MergePatch(content, []byte(patch)); err != nil {
			return fmt.Errorf("the Secret %s: %w", r.secret.Name, err)
		}
	}
	var zipped bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&zipped, gzip.BestCompression) // This fails only on an invalid level.
	_, err = writer.Write(content)
	if err := errors.Join(err, writer.Close()); err != nil {
		return err
	}
	r.secret.Labels["status"] = "failed"
	r.secret.Data[revisionKey] = base64.StdEncoding.AppendEncode(nil, zipped.Bytes())
	_, err = r.store.Update(ctx, r.secret, metav1.UpdateOptions{})
	return err
}
