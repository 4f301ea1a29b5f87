package sim_test

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/exports"
	"github.com/stackjob/stackjob/jobtemplate"
)

// exported is a Stack's outputs Secret, and the ConfigMaps that it may export to. Each Stack has a set of names to itself.
type exported struct {
	outputs    *corev1.Secret
	configMaps map[v1.Exported]*exports.Object
}

var strangers = &exports.Object{}

func exportNumber(number int) v1.Exported {
	return v1.Exported{Kind: "ConfigMap", Name: []string{"first", "second"}[number-1]}
}

func exportsOutput(output string) action {
	return func(_ *world, m *member, number int) bool {
		if m.live() && !m.stack.IsPersonalPreview() {
			export := v1.Export{Kind: "ConfigMap", Name: exportNumber(number).Name, Keys: map[string]string{"KEY": output}}
			m.edit(func(s *v1.StackSpec) { s.Exports = []v1.Export{export} })
		}
		return m.live()
	}
}

var exporting = []move{
	{"STACK exports its revision to ConfigMap CHOICE", 2, exportsOutput("revision")},
	{"STACK exports its password to ConfigMap CHOICE", 2, exportsOutput("password")},
	{"STACK stops exporting", 1, onSpec(func(s *v1.StackSpec) { s.Exports = nil })},
	{"a stranger takes the name of ConfigMap CHOICE of STACK", 2, func(_ *world, m *member, number int) bool {
		m.setExport(exportNumber(number), strangers)
		m.woken = true
		return m.stack != nil
	}},
	commits[0],
}

func (m *member) setExport(name v1.Exported, object *exports.Object) {
	changed := map[v1.Exported]*exports.Object{name: object}
	for other, existing := range m.exported.configMaps {
		if other != name {
			changed[other] = existing
		}
	}
	maps.DeleteFunc(changed, func(_ v1.Exported, object *exports.Object) bool { return object == nil })
	m.exported.configMaps = changed
}

// writeOutputs is what the runner does at the end of an update.
func (r *run) writeOutputs() {
	outputs := jobtemplate.OutputsSecret(&v1.Stack{ObjectMeta: r.meta})
	outputs.Annotations = map[string]string{v1.AnnotationStack: r.owner.name, v1.AnnotationSecretOutputs: `["password"]`}
	outputs.Data = map[string][]byte{"revision": []byte(r.given.revision), "password": []byte(secret)}
	r.owner.exported.outputs, r.owner.woken = outputs, true
}

// writeExports is what the controller does at the end of its observation.
func (m *member) writeExports() decide.Exports {
	if m.stack.Deleting() {
		return decide.Exports{}
	}
	if len(exports.Concerned(m.stack)) == 0 {
		return decide.Exports{Seen: true}
	}
	chores := exports.Decide(m.stack, m.exported.outputs, decide.OutlineOf(m.stack).Expired, m.exported.configMaps)
	for _, name := range chores.Delete {
		chores.Write[name] = nil
	}
	for name, object := range chores.Write {
		require(m.exported.configMaps[name] != strangers, noUnaskedWrite, "%s changes a stranger's %s", m.name, name)
		if object != nil {
			checkSecrecy(string(object.Data["KEY"]))
			object.UID = m.stack.UID // This tells it from the leavings of an earlier Stack of the same name.
		}
		m.setExport(name, object)
		m.woken = true
	}
	return decide.Exports{Seen: true, Remaining: chores.Remaining, Problems: chores.Problems}
}

// checkExportsAtRest holds the ConfigMaps of a Stack that is Ready to its spec and its outputs.
func (w *world) checkExportsAtRest(m *member) {
	failing := meta.IsStatusConditionTrue(m.stack.Status.Conditions, v1.ConditionExportsFailing)
	for name, object := range m.exported.configMaps {
		wanted := len(m.stack.Spec.Exports) > 0 && m.stack.Spec.Exports[0].Object() == name
		ofThisStack := object != strangers && object.UID == m.stack.UID
		require(wanted || !ofThisStack || m.tampered, trueReport, "the %s of %s is left behind", name, m.name)
	}
	for _, export := range m.stack.Spec.Exports {
		object := m.exported.configMaps[export.Object()]
		follows := object != nil && object != strangers && m.exported.outputs != nil &&
			string(object.Data["KEY"]) == string(m.exported.outputs.Data[export.Keys["KEY"]])
		require(follows != failing, trueReport, "the export of %s and its condition disagree", m.name)
		if follows {
			w.reached["an export at rest"]++
		}
	}
}
