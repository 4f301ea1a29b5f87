package cache

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
)

const pageSize = 500

// newPagingInformer returns an informer that lists page by page, and slims each page as it arrives. If the API server cannot stream a list,
// an ordinary informer reads all objects in full before it slims any. That peak would decide how much memory the operator needs.
func newPagingInformer(
	source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	inner := toolscache.ToListerWatcherWithContext(source)
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		// A list at a given version comes from the API server's cache, which ignores the limit.
		options.ResourceVersion, options.ResourceVersionMatch = "", ""
		options.Limit = pageSize
		page, err := inner.ListWithContext(ctx, options)
		if apierrors.IsResourceExpired(err) {
			// The error loses its type here. Otherwise the informer would ask once more without paging,
			// and take one page for the whole list.
			return nil, fmt.Errorf("the list has to begin again: %s", err.Error())
		} else if err != nil {
			return nil, err
		}
		position, err := meta.ListAccessor(page)
		if err != nil {
			return nil, err
		}
		slimmed := &internalversion.List{}
		slimmed.ResourceVersion, slimmed.Continue = position.GetResourceVersion(), position.GetContinue()
		return slimmed, meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			kept, err := Slim(item)
			slimmed.Items = append(slimmed.Items, kept.(runtime.Object))
			return err
		})
	}
	paged := &toolscache.ListWatch{ListWithContextFunc: list, WatchFuncWithContext: inner.WatchWithContext}
	return toolscache.NewSharedIndexInformer(paged, example, resync, indexers)
}
