package operator

import (
	"context"
	"errors"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// calmSink turns the errors that libraries log in the ordinary course of things into debug lines,
// so that an error in the log is worth an alert.
type calmSink struct{ logr.LogSink }

func calm(logger logr.Logger) logr.Logger { return logger.WithSink(calmSink{logger.GetSink()}) }

func (s calmSink) WithName(name string) logr.LogSink { return calmSink{s.LogSink.WithName(name)} }

func (s calmSink) WithValues(pairs ...any) logr.LogSink {
	return calmSink{s.LogSink.WithValues(pairs...)}
}

func (s calmSink) Error(err error, message string, pairs ...any) {
	const debug = 1
	if !ordinary(err, message) {
		s.LogSink.Error(err, message, pairs...)
	} else if s.Enabled(debug) {
		s.Info(debug, message, append(pairs, "error", err)...)
	}
}

func ordinary(err error, message string) bool {
	if errors.Is(err, context.Canceled) { // whatever was in flight when the operator was told to stop
		return true
	}
	switch message {
	case "Server rejected event (will not retry!)": // a terminating namespace takes no Events
		return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	case "error received after stop sequence was engaged": // an operator that stops gives up its lease
		return err != nil && err.Error() == "leader election lost"
	}
	return false
}
