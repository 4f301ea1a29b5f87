package pulumi

import (
	"strings"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// inJSON lets a test write SECRET for a value that Pulumi has masked, and UNKNOWN for one that a preview does not know.
var inJSON = strings.NewReplacer(
	"SECRET", `{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270","ciphertext":"[secret]"}`,
	"UNKNOWN", `"`+unknownValue+`"`,
).Replace

var _ = ginkgo.DescribeTable("The values of a step",
	func(metadata string, want ...string) {
		report := reportOf(inJSON(`{"resourcePreEvent":{"planning":true,"metadata":{"urn":"a",` + metadata + `}}}`))
		Expect(report.Steps).To(HaveLen(1))
		Expect(report.Steps[0].Change().ValueLines()).To(HaveExactElements(want))
	},
	ginkgo.Entry("are those of its inputs in a create",
		`"op":"create","new":{"custom":true,"inputs":{"__defaults":["x"],"id":UNKNOWN,"key":SECRET,"list":[],"size":2}}`,
		"+ id: [unknown]", "+ key: [secret]", "+ list: []", "+ size: 2"),
	ginkgo.Entry("have the path of what is nested",
		`"op":"update","old":{"inputs":{"spec":{"ports":[{"n":80},{"n":1}],"a.b":true}}},`+
			`"new":{"custom":true,"inputs":{"spec":{"ports":[{"n":81}],"a.b":false}}}`,
		`~ spec["a.b"]: true => false`, "~ spec.ports[0].n: 80 => 81", "- spec.ports[1].n: 1"),
	ginkgo.Entry("are a diff if they have several lines",
		`"op":"update","old":{"inputs":{"s":"1\n2\n3\n4\n/merge\n"}},"new":{"custom":true,"inputs":{"s":"1\n2\n3\nfour\n/merge\n"}}`,
		"~ s:", "    │ 2", "    │ 3", "-   │ 4", "+   │ four", "    │ /merge"),
	ginkgo.Entry("are masked on both sides if either is secret",
		`"op":"update","old":{"inputs":{"a":"plain","b":SECRET,"c":{"k":"plain"},"d":{"k":SECRET}}},`+
			`"new":{"custom":true,"inputs":{"a":SECRET,"b":{"k":"plain"},"c":SECRET,"d":"plain"}}`,
		"~ a: [secret] => [secret]", "~ b: [secret] => [secret]", "~ c: [secret] => [secret]", "~ d: [secret] => [secret]"),
	ginkgo.Entry("are masked if only the output is secret",
		`"op":"update","old":{"inputs":{"a":"one"},"outputs":{"a":SECRET}},"new":{"custom":true,"inputs":{"a":"two"}}`,
		"~ a: [secret] => [secret]"),
	ginkgo.Entry("name only the secrets that change",
		`"op":"update","detailedDiff":{"data[\"a\"]":{}},"old":{"inputs":{"data":{"a":SECRET,"b":SECRET}}},`+
			`"new":{"custom":true,"inputs":{"data":{"a":SECRET,"b":SECRET}}}`,
		"~ data.a: [secret] => [secret]"),
	ginkgo.Entry("start from what the cloud has if the update undoes drift",
		`"op":"update","diffs":["size"],"old":{"inputs":{"size":1},"outputs":{"size":5}},"new":{"custom":true,"inputs":{"size":1}}`,
		"~ size: 5 => 1"),
	ginkgo.Entry("are left out of an import", `"op":"import","new":{"custom":true,"inputs":{"password":"plain"}}`),
)

var _ = ginkgo.Describe("A preview's values", func() {
	ginkgo.It("are also there for the steps that only the plan file shows", func() {
		values := map[string][]string{}
		for _, step := range previewed("changed", "app", Operation{}).Steps {
			values[step.Op+" "+step.Change().Name] = step.Change().ValueLines()
		}
		Expect(values["inputs i"]).To(ConsistOf("~ value: [secret] => [secret]"))
		Expect(values["outputs app-dev"]).To(HaveExactElements(`~ _u: "one" => "two"`, "+ eid: [unknown]", "~ token: [secret] => [secret]"))
	})

	preview := func(givenToA, checkedOfA, givenToB, outputs string) *Report {
		return &Report{
			given:   map[string]givenValues{"a": {inputs: givenToA}, "b": {inputs: givenToB, dependencies: []string{"a"}}, "stack": {outputs: outputs}},
			checked: map[string]string{"a": checkedOfA, "b": givenToB},
		}
	}
	ginkgo.DescribeTable("repeat those of an earlier one", func(later *Report, want bool) {
		Expect(later.RepeatsValues(preview("a", "a-1", "b", "out").Fingerprints())).To(Equal(want))
		Expect(later.RepeatsValues(nil)).To(BeFalse(), "a plan of an earlier release has no fingerprints")
	},
		ginkgo.Entry("if nothing differs", preview("a", "a-1", "b", "out"), true),
		ginkgo.Entry("if a provider has made up another name, which others take", preview("a", "a-2", "b-2", "out-2"), true),
		ginkgo.Entry("not if the program gives another input", preview("a", "a-1", "b-2", "out"), false),
		ginkgo.Entry("not if it gives another input to the resource with that name", preview("other", "a-2", "b-2", "out"), false),
		ginkgo.Entry("not if it gives another output", preview("a", "a-1", "b", "out-2"), false),
	)
})
