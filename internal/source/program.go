package source

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/json"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// object is a JSON object in a Program's body. It has no Go type of its own, because its shape is up to the Program's author.
type object = map[string]any

// Project is a Program as Pulumi gets it.
type Project struct {
	// File is the Pulumi.yaml.
	File []byte
	// Digest changes when a value in the file changes, but not when values are only written or ordered differently.
	Digest string
	// OverruledName is the project name in the Program's body, if it differs from the Program's name.
	// Render ignores that name, and reports it here so that the user can be told.
	OverruledName string

	body object
}

// Render returns a Program's project. The project is always named after the Program, whatever its body says. The project's name
// is part of every URN, so it must be the name that the Pulumi Kubernetes Operator used, or an adopted stack would be replaced.
func Render(program *v1.Program) (Project, error) {
	var body object
	if raw := program.Program.Raw; len(raw) > 0 {
		if err := json.Unmarshal(raw, &body); err != nil {
			return Project{}, fmt.Errorf("the Program %s: program is not an object: %w", program.Name, err)
		}
	}
	err := checkBody(body)
	if err == nil {
		err = checkConfig(body)
	}
	if err != nil {
		return Project{}, fmt.Errorf("the Program %s cannot be deployed: %w", program.Name, err)
	}
	project := Project{body: body}
	if name, _ := body["name"].(string); name != program.Name {
		project.OverruledName = name
	}
	body["name"] = program.Name
	if body["runtime"] == nil {
		body["runtime"] = "yaml"
	}
	// The digest is taken of JSON, because that encoder always writes a value in the same way, and sorts the keys.
	canonical, err := json.Marshal(body)
	if err != nil {
		return Project{}, err
	}
	project.Digest = v1.Digest(string(canonical))
	project.File, err = render(body)
	return project, err
}

// RenderStub returns the Pulumi.yaml of a project that has nothing in it.
func RenderStub(info v1.ProjectInfo) ([]byte, error) {
	return render(object{"name": info.Name, "runtime": cmp.Or(info.Runtime, "yaml")})
}
