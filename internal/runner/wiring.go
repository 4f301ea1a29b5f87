package runner

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/termination"
)

// newPipeline makes the parts of the runner, and gives each what it needs. The parts share one workspace,
// which stays empty until the first phase opens it.
func newPipeline(p *pod, cli pulumiCLI, stopper *termination.Handler) *pipeline {
	request := p.request
	start := metav1.Now()
	lifetime := stopper.Lifetime()

	workspace := &workspace{
		request: request, root: p.root, cli: cli, secrets: p.secrets,
		env: maps.Clone(p.env), exportEnv: p.exportEnv, api: p.api,
	}
	login := &cloudLogin{oidc: request.OIDC, root: p.root, workspace: workspace, log: p.log, secrets: p.secrets}
	cloud := &cloudStack{deadRuns: request.DeadRuns, workspace: workspace, cli: cli, log: p.log}
	locks := &stackLocks{deadRuns: request.DeadRuns, workspace: workspace, cloud: cloud, cli: cli, log: p.log}
	engine := &engine{workspace: workspace, locks: locks, login: login, cli: cli}
	secretParts := &secretParts{run: request.Run, component: request.Kind().Stores(request.Operation), api: p.api}

	importer := &importer{run: request.Run, lifetime: lifetime, engine: engine, cli: cli, log: p.log}
	helm := &helmRepair{
		run: request.Run, runStart: start.Time, deadRuns: request.DeadRuns,
		workspace: workspace, engine: engine, importer: importer, cli: cli, log: p.log,
	}
	recovery := &recovery{
		request: request, lifetime: lifetime, workspace: workspace, engine: engine, importer: importer, helm: helm,
		cli: cli, api: p.api, log: p.log, secrets: p.secrets,
	}

	planner := &planner{root: p.root, workspace: workspace, engine: engine, parts: secretParts, cli: cli, secrets: p.secrets}
	applier := &applier{
		destroysRecordedState: request.Kind().Yields == protocol.YieldsEmptyState,
		leeway:                request.Leeway,
		progress:              &progressWriter{root: p.root, api: p.api, secrets: p.secrets},
		lifetime:              lifetime, engine: engine, planner: planner, helm: helm, cli: cli, api: p.api, log: p.log, secrets: p.secrets,
	}
	editor := &editor{
		request: request, root: p.root, workspace: workspace, locks: locks, parts: secretParts,
		cli: cli, log: p.log, secrets: p.secrets,
	}
	operation := &operation{
		request: request, workspace: workspace, engine: engine, planner: planner, applier: applier, editor: editor,
		log: p.log, secrets: p.secrets,
	}

	retainer := &retainer{request: request, workspace: workspace, api: p.api, log: p.log, secrets: p.secrets}
	return &pipeline{
		request: request, cli: cli, log: p.log, stopper: stopper,

		workspace: workspace,
		login:     login,
		installer: &installer{request: request, root: p.root, workspace: workspace, cli: cli, log: p.log},
		finder: &stateFinder{
			request: request, workspace: workspace, cloud: cloud, locks: locks, cli: cli, log: p.log, secrets: p.secrets,
		},
		configurer: &configurer{request: request, workspace: workspace, cloud: cloud, cli: cli, log: p.log, secrets: p.secrets},
		planner:    planner,
		retainer:   retainer,
		recovery:   recovery,
		helm:       helm,
		operation:  operation,
		reporter:   newReporter(lifetime, p, retainer),

		record: runRecord{start: start, phaseSeconds: map[string]float64{}},
	}
}
