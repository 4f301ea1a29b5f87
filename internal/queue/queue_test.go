package queue_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stackjob/stackjob/internal/queue"
)

func TestQueue(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "queue")
}

var _ = Describe("A queue with one slot, which is taken,", func() {
	var (
		q       *queue.Queue
		offered []types.NamespacedName
		start   = time.Unix(0, 0)
	)
	key := func(text string) types.NamespacedName {
		namespace, name, _ := strings.Cut(text, "/")
		return types.NamespacedName{Namespace: namespace, Name: name}
	}
	enqueue := func(urgent bool, stacks ...string) {
		for _, stack := range stacks {
			_, ok := q.Acquire(key(stack), urgent, start)
			Expect(ok).To(BeFalse())
			q.Report(key(stack), 0, true)
		}
	}
	// drain ends each run as soon as it has its slot, and returns their order.
	drain := func() (order []string) {
		q.Report(key("x/holder"), 0, false)
		for ; len(offered) > 0; offered = offered[1:] {
			Expect(offered).To(HaveLen(1))
			waited, ok := q.Acquire(offered[0], true, start.Add(time.Minute))
			Expect(ok).To(BeTrue())
			Expect(waited).To(Equal(time.Minute))
			order = append(order, offered[0].String())
			q.Report(offered[0], 0, false)
		}
		active, waiting := q.Counts()
		Expect(active + waiting).To(BeZero())
		return order
	}
	BeforeEach(func() {
		offered = nil
		q = queue.New(1, func(key types.NamespacedName) { offered = append(offered, key) })
		q.Report(key("x/holder"), 1, false)
	})

	It("lets namespaces take turns", func() {
		enqueue(true, "a/1", "a/2", "a/3", "b/1", "a/1")
		Expect(drain()).To(Equal([]string{"a/1", "b/1", "a/2", "a/3"}))
	})

	It("puts urgent work first, also work that has become urgent", func() {
		enqueue(false, "a/1", "a/2")
		enqueue(true, "a/3", "a/2")
		Expect(drain()).To(Equal([]string{"a/3", "a/2", "a/1"}))
	})

	It("keeps a freed slot from a newcomer, and passes it on if it is declined", func() {
		enqueue(true, "a/1", "a/2", "a/3")
		q.Report(key("a/2"), 0, false)
		q.Report(key("x/holder"), 0, false)
		enqueue(true, "a/late")
		Expect(offered).To(ConsistOf(key("a/1")))
		offered = nil
		q.Report(key("a/1"), 0, false)
		Expect(drain()).To(Equal([]string{"a/3", "a/late"}))
	})

	It("keeps one slot for a Stack however often it asks, and passes it on if the Stack leaves", func() {
		enqueue(true, "a/1", "a/2")
		q.Report(key("x/holder"), 0, false)
		for range 3 {
			_, ok := q.Acquire(key("a/1"), true, start)
			Expect(ok).To(BeTrue())
		}
		offered = nil
		q.Leave(key("a/1"))
		Expect(drain()).To(Equal([]string{"a/2"}))
	})

	It("admits nobody while more than its limit are running", func() {
		q.Report(key("x/another"), 1, false)
		enqueue(true, "a/1")
		q.Report(key("x/another"), 0, false)
		Expect(offered).To(BeEmpty())
	})
})

var _ = Describe("A queue without a limit", func() {
	It("admits everyone", func() {
		q := queue.New(0, nil)
		for i := range 100 {
			_, ok := q.Acquire(types.NamespacedName{Name: strconv.Itoa(i)}, false, time.Time{})
			Expect(ok).To(BeTrue())
		}
	})
})
