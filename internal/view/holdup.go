package view

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
)

// Holdup says why a run that has not ended is getting nowhere. The run's logbook does not know that, and only says "running".
type Holdup struct {
	Kind    HoldupKind `json:"kind"`
	Reason  string     `json:"reason"`
	Message string     `json:"message"`
}

// HoldupKind is the word that is shown in the place of "running".
type HoldupKind string

// A run is held up either before a pod has claimed it, or because there is no news of that pod.
const (
	HoldupCannotStart HoldupKind = "cannot-start"
	HoldupLost        HoldupKind = "lost"
)

var holdupByReason = map[string]HoldupKind{
	v1.ReasonPodCannotStart: HoldupCannotStart,
	v1.ReasonJobSuspended:   HoldupCannotStart,
	v1.ReasonNamespaceGoing: HoldupCannotStart,
	v1.ReasonRunLost:        HoldupLost,
}

// HoldupIn returns the holdup that the conditions of a Stack or of a StackOperation report for its run in progress, or nil.
func HoldupIn(conditions []metav1.Condition) *Holdup {
	for _, c := range conditions {
		followsRun := c.Type == v1.ConditionStalled || c.Type == v1.ConditionReconciling
		kind := holdupByReason[c.Reason]
		if followsRun && c.Status == metav1.ConditionTrue && kind != "" {
			return &Holdup{Kind: kind, Reason: c.Reason, Message: Paragraph(c.Message)}
		}
	}
	return nil
}

// HoldupOfPods returns the holdup that the pods of an unclaimed run report, or nil.
func HoldupOfPods(run string, pods []corev1.Pod) *Holdup {
	for i := range pods {
		if why := decide.WhyPodCannotStart(&pods[i]); why != "" {
			message := Paragraph(fmt.Sprintf("Run %s cannot start: %s", run, why))
			return &Holdup{Kind: HoldupCannotStart, Reason: v1.ReasonPodCannotStart, Message: message}
		}
	}
	return nil
}
