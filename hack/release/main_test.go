package main

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestBadFlagsAreRefusedBeforeAnythingIsBuilt(t *testing.T) {
	for cause, r := range map[string]release{
		"--push needs an --image with its registry": {image: "stackjob", version: "v1.0.0", push: true},
		"--homepage should be like":                 {image: "stackjob", version: "v1.0.0", homepage: "github.com/owner/stackjob"},
		"--image should be like":                    {image: "ghcr.io/Owner/stackjob", version: "v1.0.0"},
	} {
		NewWithT(t).Expect(r.check([]string{"linux/amd64"})).To(MatchError(ContainSubstring(cause)))
	}
}

func TestTheChartGetsASemanticVersion(t *testing.T) {
	for version, file := range map[string]string{
		"v1.2.3":      "stackjob-1.2.3.tgz",
		"v1.2.3-rc.1": "stackjob-1.2.3-rc.1.tgz",
		"af1c568":     "stackjob-0.0.0+af1c568.tgz",
	} {
		r := release{version: version}
		NewWithT(t).Expect(r.chartFile()).To(Equal(file))
	}
}
