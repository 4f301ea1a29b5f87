package git_test

import (
	"context"
	"os"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/stackjob/stackjob/internal/egress"
	"github.com/stackjob/stackjob/internal/source/git"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

var _ = Describe("Polling", func() {
	const often = 20 * time.Millisecond
	var (
		poller   *git.Poller[string]
		notified chan string
		r        repo
		q        git.Query
	)
	start := func() {
		ctx, cancel := context.WithCancel(context.Background())
		stopped := make(chan error, 1)
		go func() { stopped <- poller.Start(ctx) }()
		DeferCleanup(func() {
			cancel()
			Eventually(stopped).Should(Receive(Succeed()))
		})
	}
	settled := func(key string, q git.Query) git.Answer {
		GinkgoHelper()
		var a git.Answer
		Eventually(func() bool { a = poller.Get(key, q); return a.Pending }).Should(BeFalse())
		return a
	}
	// news waits for a notification as the controller does, without calling Get in the meantime.
	news := func(key string, q git.Query) git.Answer {
		GinkgoHelper()
		Eventually(notified).Should(Receive(Equal(key)))
		return poller.Get(key, q)
	}
	aFewListings := func() {
		GinkgoHelper()
		Eventually(r.listings).Should(BeNumerically(">", r.listings()+2))
	}
	BeforeEach(func() {
		keys := make(chan string, 1000)
		notified, poller = keys, git.NewPoller(egress.Unrestricted(), func(key string) { keys <- key })
		r = newRepo(gittest.RepoOptions{})
		q = git.Query{Remote: r.http(), Ref: "main", Interval: time.Hour}
	})

	It("serves many Stacks with one listing for each credential", func() {
		other := q
		other.Remote.Auth.Token = "other"
		poller.Get("other", other)
		for i := range 50 {
			Expect(poller.Get(strconv.Itoa(i), q).Pending).To(BeTrue())
		}
		start()
		Eventually(notified).Should(HaveLen(51))
		Expect(poller.Get("7", q)).To(Equal(git.Answer{Commit: r.first}))
		Expect(r.listings()).To(Equal(2))
	})

	Context("once started", func() {
		BeforeEach(start)

		It("gives the history of a branch, and compares paths with the commit that the Stack has chosen", func() {
			skipped := r.write(files{"other/file": "one"})
			r.commit(gittest.Change{Branch: "topic", Files: files{"app/file": "topic"}})
			head := r.write(files{"app/file": "two"})
			q.History, q.Paths, q.Since, q.Until = true, []string{"app"}, r.first, skipped
			Expect(settled("prod", q)).To(Equal(git.Answer{Commit: head, Untouched: true, History: []string{head, skipped, r.first}}))
			q.Until = head
			Expect(settled("prod", q).Untouched).To(BeFalse())
		})

		It("wakes a Stack for a push and for nothing else", func() {
			q.Interval = often
			poller.Get("a", q)
			Expect(news("a", q).Commit).To(Equal(r.first))
			r.commit(gittest.Change{Branch: "other"})
			aFewListings()
			Expect(notified).To(BeEmpty())
			pushed := r.write(nil)
			Expect(news("a", q).Commit).To(Equal(pushed))
		})

		It("polls at the shortest interval, and leaves a Stack without one where it is", func() {
			eager, once := q, q
			eager.Interval, once.Interval = often, 0
			settled("slow", q)
			settled("once", once)
			settled("eager", eager)
			pushed := r.write(nil)
			Eventually(func() string { return poller.Get("slow", q).Commit }).Should(Equal(pushed))
			Expect(poller.Get("once", once).Commit).To(Equal(r.first))
			poller.Refresh("once")
			Expect(settled("once", once).Commit).To(Equal(pushed))
		})

		It("gives a new Stack, and one that changed its branch, no stale head", func() {
			settled("old", q)
			pushed := r.write(nil)
			Expect(settled("new", q).Commit).To(Equal(pushed))
			q.Ref = "feature"
			feature := r.commit(gittest.Change{Branch: q.Ref})
			Expect(poller.Get("old", q)).To(Equal(git.Answer{Pending: true}))
			Expect(settled("old", q).Commit).To(Equal(feature))
		})

		It("does not answer a refresh from a listing that was already under way", func() {
			r.become(gittest.Hang)
			poller.Get("a", q)
			Eventually(r.listings).Should(Equal(1))
			poller.Refresh("a")
			r.become(gittest.Up)
			Expect(news("a", q).Commit).To(Equal(r.first))
			Expect(r.listings()).To(Equal(2))

			By("waking the Stack even though the commit is the same")
			poller.Refresh("a")
			Expect(news("a", q).Pending).To(BeFalse())
		})

		It("keeps the last commit through an outage, and recovers well before the interval", func() {
			poller.Get("a", q)
			news("a", q)
			r.become(gittest.Down)
			poller.Refresh("a")
			Expect(news("a", q)).To(And(HaveField("Commit", r.first), HaveField("Err", HaveOccurred())))
			Eventually(r.listings).Should(BeNumerically(">", 2))
			r.become(gittest.Up)
			Expect(news("a", q).Err).NotTo(HaveOccurred())
		})

		It("waits for a branch that is yet to be pushed, even without an interval", func() {
			q.Ref, q.Interval = "later", 0
			poller.Get("a", q)
			Expect(news("a", q).Err).To(failWith("has no branch or tag"))
			pushed := r.commit(gittest.Change{Branch: "later"})
			Expect(news("a", q).Commit).To(Equal(pushed))
		})

		It("is not held up by more hanging remotes than it works on at once", func() {
			hung := newRepo(gittest.RepoOptions{})
			hung.become(gittest.Hang)
			for i := range 20 {
				key := strconv.Itoa(i)
				poller.Get(key, git.Query{Remote: hung.httpAs(git.Auth{Token: key}), Ref: "main"})
			}
			Eventually(hung.listings).Should(Equal(20))
			Expect(settled("a", q).Commit).To(Equal(r.first))
			Expect(notified).NotTo(Receive(Not(Equal("a"))))
		})

		It("stops when the last Stack is forgotten", func() {
			q.Interval = often
			settled("a", q)
			r.become(gittest.Hang)
			poller.Forget("a")
			Consistently(r.listings, 10*often).Should(BeNumerically("<=", r.listings()+1))
			Expect(poller.Get("a", q)).To(Equal(git.Answer{Pending: true}))
		})

		It("answers for a pinned commit without the server", func() {
			q.Ref = r.first
			Expect(poller.Get("a", q)).To(And(HaveField("Commit", r.first), HaveField("Pending", false)))
		})

		Describe("a monorepo", func() {
			watching := func(paths ...string) git.Query {
				with := q
				with.Paths = paths
				return with
			}

			DescribeTable("spares the Stacks whose files did not change", func(byID bool, remoteOf func(repo) git.Remote) {
				r = newRepo(gittest.RepoOptions{FetchByID: byID})
				q.Remote, q.Since = remoteOf(r), r.write(files{"web/a": "1", "db/a": "1", "old/a": "x"})
				r.write(files{"web/a": "2"})
				r.commit(gittest.Change{Files: files{"new/a": "x"}, Remove: []string{"old"}})
				scratch := GinkgoT().TempDir()
				GinkgoT().Setenv("TMPDIR", scratch)

				poller.Get("db", watching("/db/"))
				Expect(news("db", watching("/db/")).Untouched).To(BeTrue())
				fetches := r.stats().Fetches
				for _, pattern := range []string{"web", "old", "new/**"} {
					Expect(settled(pattern, watching(pattern)).Untouched).To(BeFalse(), pattern)
				}
				Expect(r.stats().Fetches).To(Equal(fetches), "the diff is shared")
				Expect(os.ReadDir(scratch)).To(BeEmpty())
				Expect(settled("db", watching("web")).Untouched).To(BeFalse())
			},
				Entry("by ID over HTTP", true, repo.http), Entry("by ID over SSH", true, repo.ssh),
				Entry("from a server that serves only refs", false, repo.http),
			)

			It("runs a Stack when the last commit can no longer be compared", func() {
				q.Since = strings.Repeat("a", 40)
				Expect(settled("a", watching("db"))).To(And(
					HaveField("Commit", r.first), HaveField("Untouched", false), HaveField("Err", Not(HaveOccurred()))))
			})

			It("fetches nothing for a Stack that is at the head", func() {
				q.Since = r.first
				Expect(settled("a", watching("db")).Untouched).To(BeTrue())
				Expect(r.stats().Fetches).To(BeZero())
			})
		})
	})
})
