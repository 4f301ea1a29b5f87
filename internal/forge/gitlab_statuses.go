package forge

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// GitLab keeps a status as a job in a pipeline. Only the head pipeline of a merge request can block its merge,
// and a pipeline does not finish while it has a pending status.

type gitLabPipeline struct {
	ID      int64  `json:"id"`
	Project int64  `json:"project_id"`
	Commit  string `json:"sha"`
	Ref     string `json:"ref"`
}

func (g *gitLab) placeOfPull(ctx context.Context, pull pullRequest) (pullPlace, error) {
	found, err := get[mergeRequest](ctx, g.rest, g.mergeRequestPath(pull.number))
	if err != nil {
		return pullPlace{}, err
	}
	if found.Head != pull.head {
		// There has just been another push, and its pipeline must not get the statuses of the former head.
		return pullPlace{provisional: true}, nil
	}
	pipeline := found.HeadPipeline
	isUsable := pipeline.Project == found.TargetProject
	if isUsable {
		isUsable, err = g.isPipelineOf(ctx, pipeline, pull.head)
	}
	switch {
	case err != nil:
		return pullPlace{}, err
	case isUsable:
		// A push may start a pipeline for the branch first, and a pipeline for the merge request a moment later.
		isForBranch := !strings.HasPrefix(pipeline.Ref, "refs/merge-requests/")
		return pullPlace{place: place{commit: pipeline.Commit, ref: pipeline.Ref, pipeline: pipeline.ID}, provisional: isForBranch}, nil
	case pull.fork:
		// The pipelines of a fork are in the fork's own project, where the token has no rights.
		return pullPlace{}, nil
	}
	return pullPlace{place: place{commit: pull.head, ref: found.Branch}, provisional: true}, nil
}

// isPipelineOf reports whether the head pipeline of a merge request is for this head, and not for an earlier one.
func (g *gitLab) isPipelineOf(ctx context.Context, pipeline gitLabPipeline, head string) (bool, error) {
	switch {
	case pipeline.Commit == head:
		return true, nil
	case !strings.HasPrefix(pipeline.Ref, "refs/merge-requests/"):
		return false, nil
	case strings.HasSuffix(pipeline.Ref, "/train"):
		// A merge train may rebase or squash the head, so the commit cannot tell. But a push takes a merge request off the train.
		return true, nil
	}
	// A merged-results pipeline runs on a test merge, which GitLab may have removed if the pipeline is old.
	hasHead, err := g.contains(ctx, pipeline.Commit, head)
	if isNotFound(err) {
		return false, nil
	}
	return hasHead, err
}

func (g *gitLab) placeOnBranch(commit, branch string) place {
	return place{commit: commit, ref: branch}
}

type gitLabStatus struct {
	ID          int64  `json:"id,omitempty"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Link        string `json:"target_url,omitempty"`
	Ref         string `json:"ref,omitempty"`
	// Pipeline is missing from the answers of GitLab before 16.4.
	Pipeline int64 `json:"pipeline_id,omitempty"`
	// GitLab takes the field State in a request, but returns the value as Status.
	State    result    `json:"state"`
	Status   result    `json:"status,omitempty"`
	Finished time.Time `json:"finished_at,omitzero"`
}

func (*gitLab) checkRun(context.Context, string, string) (status, error) { return status{}, nil }

// gitLabResults has GitLab's words for the results that GitHub calls otherwise.
var gitLabResults = map[result]result{failure: "failed", cancelled: "canceled"}

func (g *gitLab) listStatuses(ctx context.Context, at place) ([]gitLabStatus, error) {
	query := url.Values{}
	if at.ref != "" {
		query.Set("ref", at.ref)
	}
	listed, err := list[gitLabStatus](ctx, g.rest, g.project+"/repository/commits/"+url.PathEscape(at.commit)+"/statuses", query)
	if at.pipeline != 0 {
		// If GitLab does not name a status's pipeline, only a pending status is kept. A result is then posted again,
		// in case it is from another pipeline.
		listed = slices.DeleteFunc(listed, func(s gitLabStatus) bool {
			mayBePendingHere := s.Pipeline == 0 && s.Status == pending
			return s.Pipeline != at.pipeline && !mayBePendingHere
		})
	}
	slices.SortFunc(listed, func(a, b gitLabStatus) int { return cmp.Compare(a.ID, b.ID) })
	return listed, err
}

func (g *gitLab) statuses(ctx context.Context, at place) ([]status, error) {
	listed, err := g.listStatuses(ctx, at)
	var statuses []status
	for _, s := range listed {
		converted := status{name: s.Name, description: s.Description, link: s.Link, result: s.Status, at: s.Finished}
		for gitHubWord, gitLabWord := range gitLabResults {
			if s.Status == gitLabWord {
				converted.result = gitHubWord
			}
		}
		statuses = append(statuses, converted)
	}
	return statuses, err
}

func (g *gitLab) writeStatus(ctx context.Context, at place, s status) error {
	if at.pipeline == 0 {
		var err error
		at, err = g.wherePending(ctx, at, s.name)
		if err != nil {
			return err
		}
	}
	request := gitLabStatus{
		Name: s.name, State: cmp.Or(gitLabResults[s.result], s.result), Description: s.description, Link: s.link,
		Ref: at.ref, Pipeline: at.pipeline,
	}
	_, err := send(ctx, g.rest, http.MethodPost, g.project+"/statuses/"+url.PathEscape(at.commit), request)
	// GitLab refuses to replace a pending status by another pending one. That refusal is ignored,
	// and the status keeps its first description.
	if s.result == pending && isStatusError(err, http.StatusBadRequest, "Cannot transition status") {
		return nil
	}
	return err
}

// wherePending returns the pipeline in which a status is pending, or else the place unchanged. Without it, the result would go to
// a pipeline that has been started since, as by a schedule, and the first pipeline would never finish.
func (g *gitLab) wherePending(ctx context.Context, at place, name string) (place, error) {
	listed, err := g.listStatuses(ctx, at)
	for _, s := range listed {
		if s.Name == name && s.Status == pending {
			return place{commit: at.commit, ref: s.Ref, pipeline: s.Pipeline}, nil
		}
	}
	return at, err
}
