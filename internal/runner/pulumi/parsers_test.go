package pulumi

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf8"

	"github.com/onsi/ginkgo/v2" // it has a Report too
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

const (
	createEvent = `{"resourcePreEvent":{"metadata":{"op":"create","urn":"db","type":"a:b:C","diffs":["size"]}}}`
	exported    = `{"version":3,"deployment":{"secrets_providers":{"type":"passphrase","state":{"salt":"v1:salt"}},"resources":[` +
		`{"urn":"root","type":"pulumi:pulumi:Stack"},{"urn":"db","id":"new","inputs":{"a":1}},{"urn":"db","id":"old"}],` +
		`"pending_operations":[{"type":"creating","resource":{"urn":"web","provider":"aws::id"}},{"type":"reading"}]}}`
	lockedOnce = "error: the stack is currently locked by 1 lock(s). Either wait or run `pulumi cancel`.\n" +
		"  s3://state/.pulumi/locks/dev/1.json: created by pulumi@app-1-abcde (pid 17) at 2030-01-01T00:00:00Z\n"
)

func readState(text string) (*State, error) {
	state := &State{Resources: map[string]*Resource{}}
	return state, state.read(json.NewDecoder(clipStrings(strings.NewReader(text), maxString)))
}

func reportOf(events ...string) *Report {
	report := newReport(nil, Operation{})
	readLines(strings.NewReader(strings.Join(events, "\n")), report.takeLine)
	return report
}

var _ = ginkgo.Describe("What the CLI prints", func() {
	ginkgo.It("gives the state without its properties", func() {
		state, err := readState(exported)
		Expect(err).NotTo(HaveOccurred())
		Expect(state).To(And(HaveField("Root", "root"), HaveField("Encryption.Salt", "v1:salt")))
		Expect(state.Resources).To(And(HaveLen(2), HaveKeyWithValue("db", &Resource{URN: "db", ID: "new"})))
		Expect(state.Pending[0].Resource.Pending("creating")).To(Equal(v1.PendingOperation{URN: "web", Type: "creating", Provider: "aws"}))
	})

	ginkgo.It("tells a plan from a change", func() {
		planned := reportOf(strings.Replace(createEvent, `"metadata"`, `"planning":true,"metadata"`, 1))
		Expect(planned).To(And(HaveField("Touched", false), HaveField("Steps", ConsistOf(HaveField("State", protocol.StepPlanned)))))
		Expect(planned.Digest()).To(And(Equal(reportOf(createEvent).Digest()), Not(Equal(reportOf().Digest()))))
	})

	ginkgo.It("is read on after an event that broke off, and after a very large one", func() {
		large := `{"diagnosticEvent":{"severity":"error","message":"` + strings.Repeat("x", 2*maxString) + `"}}`
		Expect(reportOf(`{"diagnosticEvent":{"message":"unfin`, large, createEvent)).To(And(
			HaveField("Incomplete", true), HaveField("Steps", HaveLen(1)), HaveField("Errors", ConsistOf(HaveField("Message", HaveLen(maxErrorBytes)))),
		))
	})

	ginkgo.DescribeTable("names who holds a stack",
		func(stderr string, wantLocks []Lock, wantHeld bool) {
			locks, held := ParseConflict(stderr)
			Expect(locks).To(Equal(wantLocks))
			Expect(held).To(Equal(wantHeld))
		},
		ginkgo.Entry("on a self-managed backend", lockedOnce,
			[]Lock{{User: "pulumi", Hostname: "app-1-abcde", Taken: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}}, true),
		ginkgo.Entry("unless a lock cannot be read", strings.Replace(lockedOnce, "by 1", "by 2", 1), nil, true),
		ginkgo.Entry("unless it is Pulumi Cloud", "error: [409] Conflict: Another update is currently in progress.", nil, true),
		ginkgo.Entry("unless nobody does", "error: update failed", nil, false),
	)
})

func FuzzClipStrings(f *testing.F) {
	f.Add(`{"key":["a\"b\\","\u00e9\ud83d\ude00","ééé"]}`, uint8(2))
	f.Add("\"unfinished\n[1]", uint8(0))
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		g := NewWithT(t)
		clipped, err := io.ReadAll(clipStrings(iotest.OneByteReader(strings.NewReader(text)), int(limit)))
		g.Expect(err).NotTo(HaveOccurred())
		if len(text) <= int(limit) {
			g.Expect(string(clipped)).To(Equal(text))
		}
		if json.Valid([]byte(text)) && utf8.ValidString(text) {
			g.Expect(json.Valid(clipped) && utf8.Valid(clipped)).To(BeTrue(), "%s", clipped)
			if text[0] == '"' && text[len(text)-1] == '"' {
				g.Expect(len(clipped)).To(BeNumerically("<=", int(limit)+len(`"\u0000"`+protocol.CutMark)))
			}
		}
	})
}

func FuzzReadEvents(f *testing.F) {
	f.Add(createEvent + "\n" + `{"resOpFailedEvent":{"metadata":{"op":"create","urn":"db"}}}`)
	f.Add(`{"diagnosticEvent":{"severity":"info#err","message":"panic: no\n"}}` + "\n" + `{"preludeEvent":{}}` + "\n{\"\\")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text+"\n", endOfEvents) {
			t.Skip()
		}
		g := NewWithT(t)
		report := reportOf(text, createEvent)
		g.Expect(report.Touched).To(BeTrue(), "nothing hides a later change")
		for _, step := range report.Steps {
			g.Expect(step.State != protocol.StepFailed || step.Resource != nil).To(BeTrue())
		}
	})
}

func FuzzReadState(f *testing.F) {
	f.Add(exported)
	f.Add(`{"deployment":{"resources":[null],"pending_operations":[null]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		state, err := readState(text)
		if err != nil {
			return
		}
		g.Expect(json.NewDecoder(strings.NewReader(text)).Decode(&json.RawMessage{})).To(Succeed(), "what is not JSON passed for a state")
		for _, op := range state.Pending {
			g.Expect(op.Resource.Pending(op.Type).Type).To(Equal(op.Type))
		}
	})
}

func FuzzParseConflict(f *testing.F) {
	f.Add(lockedOnce)
	f.Add(lockedOnce + lockedOnce)
	f.Fuzz(func(t *testing.T, stderr string) {
		// Removing one lock removes all, so a list is given only if it is whole.
		if locks, _ := ParseConflict(stderr); len(locks) > 0 {
			NewWithT(t).Expect(stderr).To(ContainSubstring("locked by %d lock(s)", len(locks)))
		}
	})
}
