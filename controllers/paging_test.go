package controllers

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

func TestInformerOutlivesAFailedList(t *testing.T) {
	g, refused := NewWithT(t), errors.New("connection refused")
	informer := newPagingInformer(&toolscache.ListWatch{
		// Generated clients return a typed nil beside an error.
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			return (*metav1.PartialObjectMetadataList)(nil), refused
		},
		WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) { return nil, refused },
	}, &metav1.PartialObjectMetadata{}, 0, nil)
	failures := make(chan error, 100)
	g.Expect(informer.SetWatchErrorHandler(func(_ *toolscache.Reflector, err error) { failures <- err })).To(Succeed())
	go informer.RunWithContext(t.Context())
	g.Eventually(failures, "30s").Should(Receive(MatchError(refused)))
}
