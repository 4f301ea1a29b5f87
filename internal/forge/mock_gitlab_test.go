package forge_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// GitLab keeps a status in a pipeline. These handlers follow its Ci::CreateCommitStatusService and API::CommitStatuses.

const ownProject, forkProject = 1, 2

type mockPipeline struct {
	id, project int
	sha, ref    string
}

func (p *mockPipeline) show() any {
	if p == nil {
		return nil
	}
	return object{"id": p.id, "project_id": p.project, "sha": p.sha, "ref": p.ref}
}

func (m *mock) startPipeline(commit, ref string) *mockPipeline {
	pipeline := &mockPipeline{id: len(m.pipelines) + 1, project: ownProject, sha: commit, ref: ref}
	m.pipelines = append(m.pipelines, pipeline)
	return pipeline
}

// newestPipeline finds a pipeline of a commit. An empty ref and the id zero match any pipeline.
func (m *mock) newestPipeline(commit, ref string, id int) *mockPipeline {
	for _, p := range slices.Backward(m.pipelines) {
		if p.sha == commit && p.ref == cmp.Or(ref, p.ref) && p.id == cmp.Or(id, p.id) {
			return p
		}
	}
	return nil
}

func (m *mock) headPipeline(n int) *mockPipeline {
	pull, ref := m.pulls[n], fmt.Sprintf("refs/merge-requests/%d/head", n)
	switch {
	case pull.pipeline != nil:
		return pull.pipeline
	case pull.fork:
		return &mockPipeline{id: 9000 + n, project: forkProject, sha: pull.head, ref: ref}
	case pull.noCI:
		return m.newestPipeline(pull.head, "topic", 0)
	}
	if started := m.newestPipeline(pull.head, ref, 0); started != nil {
		return started
	}
	return m.startPipeline(pull.head, ref)
}

// latestIn has the last status of each name in a pipeline.
func (m *mock) latestIn(pipeline *mockPipeline) map[string]mockStatus {
	latest := map[string]mockStatus{}
	for _, s := range m.statuses[pipeline.sha] {
		if s.pipeline == pipeline {
			latest[s.context] = s
		}
	}
	return latest
}

func (m *mock) shownIn(pipeline *mockPipeline) []string {
	return describeStatuses(m.latestIn(pipeline))
}

func (m *mock) listGitLabStatuses(r *http.Request) (int, any) {
	var all []object
	for i, s := range m.statuses[r.PathValue("sha")] {
		isOnRef := s.pipeline.ref == cmp.Or(r.URL.Query().Get("ref"), s.pipeline.ref)
		if isOnRef && m.latestIn(s.pipeline)[s.context] == s {
			all = append(all, object{
				"id": i + 1, "name": s.context, "status": s.state, "description": s.description,
				"ref": s.pipeline.ref, "pipeline_id": s.pipeline.id, "finished_at": s.at,
			})
		}
	}
	return http.StatusOK, all
}

func (m *mock) writeGitLabStatus(r *http.Request) (int, any) {
	var given struct {
		Name, State, Description, Ref string
		Link                          string `json:"target_url"`
		Pipeline                      int    `json:"pipeline_id"`
	}
	_ = json.NewDecoder(r.Body).Decode(&given)
	if !slices.Contains([]string{"pending", "running", "success", "failed", "canceled"}, given.State) {
		return http.StatusBadRequest, object{"error": "state does not have a valid value"}
	}
	commit := r.PathValue("sha")
	pipeline := m.newestPipeline(commit, given.Ref, given.Pipeline)
	if pipeline == nil {
		ref := cmp.Or(given.Ref, m.branchWith(commit))
		switch {
		case ref == "":
			return http.StatusNotFound, object{"message": "404 References for commit Not Found"}
		case given.Pipeline != 0:
			return http.StatusNotFound, object{"message": "404 Pipeline for pipeline_id, sha and ref Not Found"}
		}
		pipeline = m.startPipeline(commit, ref)
	}
	if given.State == "pending" && m.latestIn(pipeline)[given.Name].state == "pending" {
		const refusal = `Cannot transition status via :enqueue from :pending (Reason(s): Status cannot transition via "enqueue")`
		return http.StatusBadRequest, object{"message": refusal}
	}
	return m.addStatus(r, mockStatus{given.Name, given.State, given.Description, given.Link, time.Now(), pipeline})
}

// branchWith names a branch that contains a commit. No branch contains the head of a fork.
func (m *mock) branchWith(commit string) string {
	for _, pull := range m.pulls {
		switch {
		case pull.head == commit && pull.fork:
			return ""
		case pull.head == commit:
			return "topic"
		}
	}
	return "main"
}

func (m *mock) getMergeRef(r *http.Request) (int, any) {
	if pull := m.pullOf(r); pull.testMerge != "" && pull.testedHead == pull.head {
		return http.StatusOK, object{"commit_id": pull.testMerge}
	}
	return http.StatusBadRequest, object{"message": "Merge request is not mergeable"}
}

func (m *mock) getTrainCar(r *http.Request) (int, any) {
	if pull := m.pullOf(r); pull.queued != "" {
		return http.StatusOK, object{"status": "merged", "pipeline": object{"sha": pull.queued}}
	}
	return http.StatusNotFound, object{"message": "404 Merge Train Merge Request Not Found"}
}
