package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/internal/protocol"
)

const (
	samples = 5
	singles = 7
	burst   = 30
	bursts  = 5
)

// A contender deploys a program with one resource, as its first or second version, and returns
// the name of the Job and the milestone at which its user knows of the success.
type contender func(ctx context.Context, name string, version int) (job string, done milestone, err error)

type sample struct {
	job string
	// ended is when its user knows of the success, and complete when its Job is Complete.
	began, ended, complete time.Time
}

func (b *bench) speed(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	// The first of each fills the page cache.
	var bare, withInit, ours [2][]sample
	for i := range singles + 1 {
		for version := range 2 {
			for _, turn := range b.turns(&bare[version], &withInit[version], &ours[version]) {
				// The kubelet looks at its containers once a second, and each sample would otherwise begin at the same point of that second.
				time.Sleep(time.Duration(i) * time.Second / singles)
				taken, err := b.measure(ctx, turn.deploy, version, fmt.Sprint(turn.name, i))
				if err != nil {
					return err
				}
				if i > 0 {
					*turn.into = append(*turn.into, taken)
				}
			}
		}
	}

	table := newComparison()
	for version, what := range []string{"new Stack", "changed Program"} {
		table.row(what+" to Ready", bare[version], ours[version], 1.25)
		table.row(what+" to Job Complete", bare[version], untilComplete(ours[version]), 1.15)
		table.row("  a bare Job with an empty init container", bare[version], withInit[version], 1.15)
	}
	if err := b.comparePodStarts(ctx, table, bare[0], withInit[0], ours[0]); err != nil {
		return err
	}
	fmt.Fprintln(table, "\nmedian seconds\tnew\tchanged")
	if err := b.breakDown(ctx, table.Writer, ours); err != nil {
		return err
	}
	var running corev1.PodList
	if err := b.Client.List(ctx, &running, client.MatchingFields{"status.phase": string(corev1.PodRunning)}); err != nil {
		return err
	}
	fmt.Fprintf(table, "\nrunning pods at rest\t%d\n", len(running.Items))
	return table.Flush()
}

// burst deploys many new Stacks at once, and stops the clock when the last is Ready.
func (b *bench) burst(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	var bare, withInit, ours []sample
	for i := range bursts {
		for _, turn := range b.turns(&bare, &withInit, &ours) {
			taken, err := b.measure(ctx, turn.deploy, 0, numbered(fmt.Sprint(turn.name, i, "-"))...)
			if err != nil {
				return err
			}
			*turn.into = append(*turn.into, taken)
		}
	}
	table := newComparison()
	table.row(fmt.Sprint(burst, " new Stacks at once"), bare, ours, 1.5)
	for i := range bursts {
		table.row(fmt.Sprint("  burst ", i+1), bare[i:i+1], ours[i:i+1], 1.5)
	}
	table.row("  bare Jobs with an empty init container", bare, withInit, 1.5)
	return table.Flush()
}

// A turn is a contender, and where its samples go. Contenders take turns, so that drift hits all alike.
type turn struct {
	name   string
	deploy contender
	into   *[]sample
}

func (b *bench) turns(bare, withInit, ours *[]sample) []turn {
	return []turn{{"bare", b.bareJob(), bare}, {"init", b.bareJob("true"), withInit}, {"stack", b.stack, ours}}
}

type comparison struct{ *tabwriter.Writer }

func newComparison() comparison {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tbare Job\tstackjob\tratio\ttarget")
	return comparison{table}
}

func (c comparison) row(what string, theirs, mine []sample, target float64) {
	a, b := medianTime(theirs).Seconds(), medianTime(mine).Seconds()
	fmt.Fprintf(c, "%s\t%.2f s\t%.2f s\t%.2f\t%.2f\n", what, a, b, b/a, target)
}

func numbered(prefix string) (names []string) {
	for i := range burst {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

func untilComplete(all []sample) (stretched []sample) {
	for _, s := range all {
		s.ended = s.complete
		stretched = append(stretched, s)
	}
	return stretched
}

// comparePodStarts sets a run's claim against the first command of a bare Job. A pod's status cannot tell when either happens, because
// the kubelet reports a container as running up to two seconds late.
func (b *bench) comparePodStarts(ctx context.Context, table comparison, bare, withInit, ours []sample) error {
	bareStarts, err := b.untilFirstLine(ctx, bare)
	if err != nil {
		return err
	}
	initStarts, err := b.untilFirstLine(ctx, withInit)
	if err != nil {
		return err
	}
	var claims []sample
	for _, s := range ours {
		s.ended, _ = b.timeline.await(ctx, s.job, claimed) // measure has seen a later milestone
		claims = append(claims, s)
	}
	table.row("the start of a pod", bareStarts, claims, 1.5)
	table.row("  a bare Job with an empty init container", bareStarts, initStarts, 1.5)
	return nil
}

// untilFirstLine returns samples that end at the time of the first line in their Job's log.
func (b *bench) untilFirstLine(ctx context.Context, all []sample) (shortened []sample, err error) {
	for _, s := range all {
		log, err := b.Kubectl(ctx, "logs", "--timestamps", "--container", v1.PulumiContainer, "job/"+s.job)
		if err != nil {
			return nil, err
		}
		stamp, _, _ := strings.Cut(log, " ")
		if s.ended, err = time.Parse(time.RFC3339Nano, stamp); err != nil {
			return nil, err
		}
		shortened = append(shortened, s)
	}
	return shortened, nil
}

func medianTime(all []sample) time.Duration {
	var times []time.Duration
	for _, s := range all {
		times = append(times, s.ended.Sub(s.began))
	}
	return fixture.Median(times)
}

// measure deploys all the names at once, and returns when the last is done and the node is idle again.
func (b *bench) measure(ctx context.Context, deploy contender, version int, names ...string) (sample, error) {
	began, results := time.Now(), make([]sample, len(names))
	group, ctx := errgroup.WithContext(ctx)
	for i, name := range names {
		group.Go(func() error {
			job, done, err := deploy(ctx, name, version)
			if err != nil {
				return err
			}
			results[i] = sample{job: job, began: began}
			if results[i].ended, err = b.timeline.await(ctx, job, done); err == nil {
				results[i].complete, err = b.timeline.await(ctx, job, jobEnded)
			}
			return err
		})
	}
	err := group.Wait()
	last := results[0]
	for _, result := range results {
		if result.ended.After(last.ended) {
			last = result
		}
	}
	return last, err
}

func program(name string, version int) string { return fixture.Items(fmt.Sprint("v", version), name) }

func (b *bench) stack(ctx context.Context, name string, version int) (string, milestone, error) {
	stack, source := fixture.Stack(b.Namespace, name, b.image), fixture.Program(name, program(name, version))
	var err error
	if version == 0 {
		if err = b.Client.Create(ctx, source); err == nil {
			err = b.Client.Create(ctx, stack)
		}
	} else if err = b.Client.Patch(ctx, source, client.Merge); err == nil {
		err = b.Client.Get(ctx, client.ObjectKeyFromObject(stack), stack)
	}
	return stack.RunName(int64(version) + 1), ready, err
}

// bareJob is the yardstick: the same image, backend and program, and nothing else but an init container for each command.
func (b *bench) bareJob(commands ...string) contender {
	const script = `echo started && cd /tmp && printf %s "$PROGRAM" >Pulumi.yaml && pulumi stack select -c dev && pulumi up -y -f`
	return func(ctx context.Context, name string, version int) (string, milestone, error) {
		pod := b.barePod(script, corev1.EnvVar{Name: "PROGRAM", Value: fmt.Sprintf("name: %s\nruntime: yaml\n%s", name, program(name, version))})
		for _, command := range commands {
			first := b.barePod(command).Containers[0]
			first.Name = command
			pod.InitContainers = append(pod.InitContainers, first)
		}
		job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(name, "-", version)}, Spec: batchv1.JobSpec{
			BackoffLimit: new(int32(0)), Template: corev1.PodTemplateSpec{Spec: pod},
		}}
		return job.Name, jobEnded, b.Client.Create(ctx, job)
	}
}

// barePod runs a script with the image, the backend and the ledger of the Stacks.
func (b *bench) barePod(script string, env ...corev1.EnvVar) corev1.PodSpec {
	return corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, Volumes: []corev1.Volume{harness.StateVolume()},
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{{
			Name: v1.PulumiContainer, Image: b.image, Command: []string{"sh", "-c", script}, VolumeMounts: []corev1.VolumeMount{harness.StateMount()},
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
			Env: append(env,
				corev1.EnvVar{Name: "PULUMI_BACKEND_URL", Value: harness.FileBackend}, corev1.EnvVar{Name: "PULUMI_CONFIG_PASSPHRASE", Value: fixture.Passphrase},
				corev1.EnvVar{Name: "LEDGER_URL", Value: b.Testbed.LedgerURL()}),
		}},
	}
}

func (b *bench) result(ctx context.Context, run string) (*protocol.Result, error) {
	var logbook corev1.ConfigMap
	if err := b.Client.Get(ctx, client.ObjectKey{Name: run}, &logbook); err != nil {
		return nil, err
	}
	return protocol.ParseResult(logbook.Data[protocol.KeyResult])
}

func (b *bench) breakDown(ctx context.Context, table *tabwriter.Writer, byVersion [2][]sample) error {
	phases := []string{"apply to Job", "Job to claim (pod start, fetch)", "select or create the stack", "configure", "pulumi up",
		"result to Ready", "Ready to the pod's phase Succeeded", "from there to Job Complete"}
	var times [2][8][]time.Duration
	for version, all := range byVersion {
		for _, s := range all {
			result, err := b.result(ctx, s.job)
			if err != nil {
				return err
			}
			at := func(what milestone) time.Time {
				reached, _ := b.timeline.await(ctx, s.job, what) // measure has seen the last of them
				return reached
			}
			inPod := func(phase string) time.Duration { return time.Duration(result.Phases[phase] * float64(time.Second)) }
			for i, took := range []time.Duration{at(jobCreated).Sub(s.began), at(claimed).Sub(at(jobCreated)), inPod("select"),
				inPod("configure"), inPod("operate"), at(ready).Sub(at(reported)), at(podEnded).Sub(at(ready)), at(jobEnded).Sub(at(podEnded))} {
				times[version][i] = append(times[version][i], took)
			}
		}
	}
	for i, phase := range phases {
		fmt.Fprintf(table, "%s\t%.2f\t%.2f\n", phase, fixture.Median(times[0][i]).Seconds(), fixture.Median(times[1][i]).Seconds())
	}
	return nil
}
