package pulumi

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// The samples are what Pulumi 3.277 wrote for two YAML programs with the ledger provider. Of the events,
// they keep the summary and those of steps, without the starts of steps that change nothing.
func sample(name string) string {
	ginkgo.GinkgoHelper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}

// previewed reads a preview's events and its plan file as Do does. Each pair of edits is a text and what replaces it in both.
func previewed(name, state string, op Operation, edits ...string) *Report {
	ginkgo.GinkgoHelper()
	edit, before := strings.NewReplacer(edits...), optionsByURN{}
	op.DryRun, op.Plan = true, filepath.Join(ginkgo.GinkgoT().TempDir(), "plan")
	Expect(os.WriteFile(op.Plan, []byte(edit.Replace(sample(name+".plan"))), 0o600)).To(Succeed())
	Expect(before.read(json.NewDecoder(strings.NewReader(sample(state + ".state"))))).To(Succeed())
	op.ListPlan = true
	report := newReport(nil, op)
	readLines(strings.NewReader(edit.Replace(sample(name+".events"))), report.takeLine)
	registered := newRegistrations()
	if name == "lifecycle" {
		readLines(strings.NewReader(edit.Replace(sample(name+".calls"))), registered.take)
	} else { // the other programs set none of the options that only the calls show
		plans, err := readPlan(op.Plan)
		Expect(err).NotTo(HaveOccurred())
		for urn := range plans {
			registered.byURN[urn] = lifecycle{}
		}
	}
	Expect(report.takePlan(op, before, registered)).To(Succeed())
	Expect(report.Incomplete).To(Equal(slices.Contains(edits, garbled)))
	return report
}

// garbled replaces a part of a call, so that it cannot be read.
const garbled = "}garbled{"

func counted(report *Report) map[string]int32 {
	var changes []protocol.Change
	for _, step := range report.Steps {
		changes = append(changes, step.Change())
	}
	counts, _ := protocol.Count(changes)
	counts["same"] = report.Same
	return counts
}

func listed(report *Report) (steps []string) {
	for _, step := range report.Steps {
		change := step.Change()
		steps = append(steps, strings.TrimSpace(change.Op+" "+change.Name+" "+change.Details()))
	}
	return steps
}

var _ = ginkgo.Describe("A preview", func() {
	ginkgo.It("of an unchanged program has no step, whatever its refresh reads", func() {
		report := previewed("unchanged", "app", Operation{})
		Expect(report.Steps).To(BeEmpty())
		Expect(counted(report)).To(Equal(map[string]int32{"same": 12}))
	})

	ginkgo.It("lists what changes in the state alone, and counts it", func() {
		report := previewed("changed", "app", Operation{})
		Expect(listed(report)).To(ConsistOf(
			"unprotect a", "protect b", "unretain b", "rename c2 was ledger:index:Item c", "forget d",
			"create-replacement e name", "replace e name", "forget-replaced e",
			"options f additionalSecretOutputs, customTimeouts, dependencies, ignoreChanges", "options g provider",
			"inputs h createSeconds", "inputs i value", "rename j was ledger:index:Item j", "options j parent",
			"discard dropped", "outputs app-dev _u, eid, token",
		))
		Expect(counted(report)).To(Equal(map[string]int32{
			"delete": 1, "discard": 1, "replace": 1, "same": 10,
			"forget": 1, "forget-replaced": 1, "inputs": 2, "options": 3, "outputs": 1, "protect": 1, "rename": 2, "unprotect": 1, "unretain": 1,
		}))
	})

	ginkgo.It("has the digest that the first release gave it, and another that tells more", func() {
		report := previewed("changed", "app", Operation{})
		Expect(report.FirstReleaseDigest()).To(Equal("1ea7bdd7a7606dc9960d"))
		stillProtected := previewed("changed", "app", Operation{}, `"protect":true,`, "")
		Expect(stillProtected.FirstReleaseDigest()).To(Equal(report.FirstReleaseDigest()))
		Expect(stillProtected.Digest()).NotTo(Equal(report.Digest()))
	})

	ginkgo.It("lists what its refresh finds in the stack's own resources", func() {
		Expect(listed(previewed("refreshed", "app", Operation{}))).To(ConsistOf(
			"refresh c value", "gone d", "refresh i value", "update i value", "outputs app-dev zone"))
	})

	ginkgo.It("passes over the options of resources that are no target", func() {
		op := Operation{}
		op.Targets = []string{"urn:pulumi:dev::app::ledger:index:Item::a"}
		Expect(listed(previewed("targeted", "app", op))).To(ConsistOf("unprotect a", HavePrefix("outputs app-dev")))
	})

	ginkgo.It("lists the configuration of a default provider", func() {
		Expect(listed(previewed("provider", "net", Operation{}))).To(ConsistOf("configure default region"))
	})

	ginkgo.It("lists a resource that the program begins to read", func() {
		Expect(listed(reportOf(`{"resOutputsEvent":{"metadata":{"op":"read","urn":"vpc","old":null,"new":{"id":"1","external":true}}}}`))).
			To(ConsistOf("refer vpc"))
	})

	ginkgo.It("lists a resource that the program has managed, and from now on only reads", func() {
		Expect(listed(reportOf(`{"resOutputsEvent":{"metadata":{"op":"read","urn":"vpc","old":{"id":"1"},"new":{"id":"1","external":true}}}}`))).
			To(ConsistOf("disown vpc"))
	})

	// The sample is from a Go program. Its resources kept, keptByTransform and follower have the same options as before.
	ginkgo.It("lists the options that only the program's calls show, also if a parent or a transform sets them", func() {
		const all = "deletedWith, hooks, replaceOnChanges, replaceWith, replacementTrigger"
		Expect(listed(previewed("lifecycle", "lifecycle", Operation{}))).To(ConsistOf(
			"lifecycle gains "+all, "lifecycle loses "+all, "lifecycle transformed hooks, replaceOnChanges",
			"lifecycle group deletedWith", "lifecycle child deletedWith", "lifecycle new deletedWith",
			"create new", "create plain", "rename moved2 was ledger:index:Item moved",
		))
	})

	ginkgo.DescribeTable("is incomplete if the options of a resource cannot be seen", func(part string) {
		Expect(previewed("lifecycle", "lifecycle", Operation{}, part, garbled).Incomplete).To(BeTrue())
	},
		ginkgo.Entry("because its call is missing", `/RegisterResource","request":{"type":"ledger:index:Item","name":"gains"`),
		ginkgo.Entry("because a transform's call cannot be read", `"request":{"token"`),
	)

	ginkgo.It("lists an output that is unknown only beside another change", func() {
		Expect(listed(previewed("outputs", "net", Operation{}))).To(ConsistOf("outputs net-dev zone"))
		Expect(previewed("outputs", "net", Operation{}, "west", unknownValue).Steps).To(BeEmpty())
		Expect(listed(previewed("outputs", "net", Operation{}, "west", unknownValue, `"name":"x","custom":true,`, `"ignoreChanges":["value"],`))).
			To(ConsistOf("options x ignoreChanges", "outputs net-dev zone"))
	})

	ginkgo.It("of a destroy lists retained resources as forgotten, and the outputs that go", func() {
		Expect(listed(reportOf(sample("destroy.events")))).To(ConsistOf("forget b", "forget d"))
		Expect(listed(reportOf(sample("destroy-outputs.events")))).To(ConsistOf("delete x", "outputs net-dev zone"))
	})

	ginkgo.It("for drift leaves out what the program only reads, and does not take a resource that is gone for forgotten", func() {
		report := newReport(nil, Operation{Type: v1.OperationRefresh, OnlyDrift: true})
		readLines(strings.NewReader(sample("drift.events")), report.takeLine)
		Expect(listed(report)).To(ConsistOf("update c value", "update i value", "delete d"))
		Expect(counted(report)).To(Equal(map[string]int32{"delete": 1, "update": 2, "same": 12}))
	})

	ginkgo.It("fails if its plan file is not understood", func() {
		path := filepath.Join(ginkgo.GinkgoT().TempDir(), "plan")
		Expect(os.WriteFile(path, []byte(`{"version":2}`), 0o600)).To(Succeed())
		Expect(reportOf().takePlan(Operation{Plan: path}, nil, newRegistrations())).To(MatchError(ContainSubstring("lists no resource")))
	})

	const secret = `{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270","ciphertext":"[secret]"}`
	ginkgo.DescribeTable("may have an output's old value",
		func(old, previewed string, want bool) {
			value := func(text string) any {
				return decodeProperties([]byte(`{"v":` + strings.ReplaceAll(text, "?", `"`+unknownValue+`"`) + `}`))["v"]
			}
			Expect(mayEqual(value(old), value(previewed))).To(Equal(want))
		},
		ginkgo.Entry("if all of it is unknown", `{"a":[1]}`, `?`, true),
		ginkgo.Entry("if the known parts are the same", `{"a":[1,2]}`, `{"a":[1,?]}`, true),
		ginkgo.Entry("unless a known part differs", `{"a":1,"b":2}`, `{"a":3,"b":?}`, false),
		ginkgo.Entry("unless the shape differs", `{"a":1}`, `1`, false),
		ginkgo.Entry("unless a secret may differ", `[`+secret+`,1]`, `[`+secret+`,?]`, false),
	)
})
