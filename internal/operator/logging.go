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

// Error logs two kinds of error as debug lines: calls that were cancelled because the operator is stopping, and writes that were refused
// because the namespace is terminating or gone. The second kind is common, because the count of a repeated Event is written minutes later.
func (s calmSink) Error(err error, message string, pairs ...any) {
	if errors.Is(err, context.Canceled) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || namespaceGone(err) {
		debug(s.LogSink, err, message, pairs)
	} else {
		s.LogSink.Error(err, message, pairs...)
	}
}

func namespaceGone(err error) bool {
	refusal, is := errors.AsType[*apierrors.StatusError](err)
	return is && apierrors.IsNotFound(err) && refusal.ErrStatus.Details != nil && refusal.ErrStatus.Details.Kind == "namespaces"
}

// managerSink turns the manager's errors into debug lines once the operator is stopping. A manager that is told to stop gives up its lease,
// and then reports the lease as lost, with an error of no particular type. The loggers that the manager derives for the controllers and for
// the election do not pass through this sink.
type managerSink struct {
	logr.LogSink
	stopping <-chan struct{}
}

func managerLogger(ctx context.Context, logger logr.Logger) logr.Logger {
	return logger.WithSink(managerSink{logger.GetSink(), ctx.Done()})
}

func (s managerSink) Error(err error, message string, pairs ...any) {
	select {
	case <-s.stopping:
		debug(s.LogSink, err, message, pairs)
	default:
		s.LogSink.Error(err, message, pairs...)
	}
}

func debug(sink logr.LogSink, err error, message string, pairs []any) {
	const level = 1
	if sink.Enabled(level) {
		sink.Info(level, message, append(pairs, "error", err)...)
	}
}
