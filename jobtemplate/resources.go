package jobtemplate

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

var usualRequests = corev1.ResourceList{
	corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi"),
	// When a node is short of disk, it evicts last the pods that use less than they requested. The request is large because GKE Autopilot
	// turns it into a limit, and a TypeScript program with a large provider takes up to 2.4 GiB.
	corev1.ResourceEphemeralStorage: resource.MustParse("4Gi"),
}

// completeResources fills in each missing request and limit of CPU, memory and scratch disk from the model.
// It lowers a filled-in request or raises a filled-in limit where needed, so that no request exceeds its limit.
func completeResources(resources *corev1.ResourceRequirements, model corev1.ResourceRequirements) {
	requests, limits := corev1.ResourceList{}, corev1.ResourceList{}
	for name := range usualRequests {
		requests[name] = model.Requests[name].DeepCopy()
		if own, limited := resources.Limits[name]; limited && own.Cmp(requests[name]) < 0 {
			requests[name] = own
		}
		if limit, limited := model.Limits[name]; limited {
			if own := resources.Requests[name]; own.Cmp(limit) > 0 {
				limit = own
			}
			limits[name] = limit.DeepCopy()
		}
	}
	maps.Copy(requests, resources.Requests)
	maps.Copy(limits, resources.Limits)
	resources.Requests = requests
	if len(limits) > 0 {
		resources.Limits = limits
	}
}
