package stack

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/kube"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	toolscache "k8s.io/client-go/tools/cache"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/lenient"
	"github.com/stackjob/stackjob/internal/protocol"
)

// kindRetry is how often the operator retries the watch of a Flux kind that is not installed, or that it may not read.
const kindRetry = 3 * time.Second

// fluxStatus is what every Flux source has in common.
type fluxStatus struct {
	Status struct {
		Artifact struct {
			URL      string `json:"url"`
			Revision string `json:"revision"`
			Digest   string `json:"digest"`
			Checksum string `json:"checksum"`
		} `json:"artifact"`
	} `json:"status"`
}

func (r *Reconciler) observeFlux(ctx context.Context, seen *observation, ref *v1.FluxSourceReference) error {
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	wait := func(availability decide.SourceAvailability, format string, args ...any) error {
		seen.Source.Availability = availability
		seen.Source.Message = fmt.Sprintf("The %s %q ", ref.Kind, ref.Name) + fmt.Sprintf(format, args...)
		return nil
	}
	seen.watch.add(kind.GroupKind(), ref.Name)
	switch err := r.flux.ensure(kind); {
	case meta.IsNoMatchError(err), apierrors.IsNotFound(err):
		return wait(decide.SourceAwaited,
			"does not exist yet: the cluster does not serve that kind in %s. Is Flux installed?", ref.APIVersion)
	case apierrors.IsForbidden(err):
		return wait(decide.SourceFailed, "cannot be read. Let the operator's ServiceAccount get, list and watch that kind.")
	case err != nil:
		return fmt.Errorf("watching %s: %w", kind, err)
	}

	object := kube.Unstructured(kind)
	found, err := kube.Find(ctx, r.api, seen.named(ref.Name), object)
	if err != nil {
		return err
	}
	status, unread := lenient.Decode[fluxStatus](object.Object)
	artifact := status.Status.Artifact
	switch {
	case !found:
		seen.Source.Gone = true
		return wait(decide.SourceAwaited, "does not exist yet.")
	case len(unread) > 0:
		return wait(decide.SourceFailed, "is no Flux source: %s", unread)
	case artifact.URL == "":
		return wait(decide.SourceAwaited, "has no artifact yet.")
	case artifact.Digest == "" && artifact.Checksum == "":
		return wait(decide.SourceFailed, "has an artifact without a digest, which cannot be verified.")
	}
	seen.Source.Revision = artifact.Revision
	digest := cmp.Or(artifact.Digest, artifact.Checksum)
	seen.source.Artifact = &protocol.Artifact{URL: artifact.URL, Digest: digest, MaxBytes: r.MaxArtifactBytes}
	return nil
}

// fluxWatches starts to watch a kind of Flux source when a Stack first uses that kind. The manager's cache is not used for this, because it
// would log errors for as long as a kind is missing, and Flux may be installed or removed while the operator runs.
type fluxWatches struct {
	lifetime   context.Context //nolint:containedctx // the watches outlive the passes that start them
	client     metadata.Interface
	mapper     meta.RESTMapper
	namespaces []string
	tracker    *tracker

	mu sync.Mutex
	// kinds maps a kind to nil if it is being watched, and otherwise to the error that prevents the watch.
	kinds map[schema.GroupVersionKind]error
}

func newFluxWatches(lifetime context.Context, mgr manager.Manager, namespaces []string, tracker *tracker) (*fluxWatches, error) {
	sources, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	return &fluxWatches{
		lifetime: lifetime, client: sources, mapper: mgr.GetRESTMapper(), namespaces: namespaces, tracker: tracker,
		kinds: map[schema.GroupVersionKind]error{},
	}, nil
}

// ensure starts the watch of a kind. If that fails, it keeps trying in the background for as long as a Stack uses the kind, and wakes those
// Stacks when an attempt succeeds or fails for a different reason.
func (w *fluxWatches) ensure(kind schema.GroupVersionKind) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err, known := w.kinds[kind]
	if !known {
		err = w.start(kind)
		w.kinds[kind] = err
		if err != nil {
			go w.retry(kind, err)
		}
	}
	return err
}

func (w *fluxWatches) retry(kind schema.GroupVersionKind, first error) {
	for ticker := time.Tick(kindRetry); w.tracker.uses(kind.GroupKind()); {
		select {
		case <-w.lifetime.Done():
			return
		case <-ticker:
		}
		if _, err := w.probe(kind); err == nil || apierrors.ReasonForError(err) != apierrors.ReasonForError(first) {
			break
		}
	}
	w.reset(kind)
}

func (w *fluxWatches) reset(kind schema.GroupVersionKind) {
	w.mu.Lock()
	delete(w.kinds, kind)
	w.mu.Unlock()
	w.tracker.notifyKind(kind.GroupKind())
}

func (w *fluxWatches) probe(kind schema.GroupVersionKind) (schema.GroupVersionResource, error) {
	mapping, err := w.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return schema.GroupVersionResource{}, err
	}
	ctx, cancel := context.WithTimeout(w.lifetime, 10*time.Second)
	defer cancel()
	_, err = w.client.Resource(mapping.Resource).Namespace(w.namespaces[0]).List(ctx, metav1.ListOptions{Limit: 1})
	return mapping.Resource, err
}

func (w *fluxWatches) start(kind schema.GroupVersionKind) error {
	resource, err := w.probe(kind)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(w.lifetime)
	giveUp := sync.OnceFunc(func() {
		cancel()
		w.reset(kind)
	})
	notify := func(object any) {
		if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
			w.tracker.notify(kind.GroupKind(), name.Namespace, name.Name)
		}
	}
	for _, namespace := range w.namespaces {
		informer := metadatainformer.NewFilteredMetadataInformer(w.client, resource, namespace, 0, nil, nil).Informer()
		// None of these fails on an informer that has not started.
		_ = informer.SetTransform(cache.Slim)
		_ = informer.SetWatchErrorHandler(func(_ *toolscache.Reflector, err error) {
			if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
				time.AfterFunc(kindRetry, giveUp)
			}
		})
		_, _ = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, object any) { notify(object) },
		})
		go informer.RunWithContext(ctx)
	}
	return nil
}
