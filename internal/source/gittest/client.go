package gittest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Client drives a Server through its ControlHandler.
type Client struct {
	http    *http.Client
	baseURL string
}

// NewClient returns a Client for the ControlHandler at baseURL.
func NewClient(httpClient *http.Client, baseURL string) *Client {
	return &Client{http: httpClient, baseURL: strings.TrimRight(baseURL, "/")}
}

// CreateRepo calls Server.CreateRepo.
func (c *Client) CreateRepo(ctx context.Context, name string, opts RepoOptions) error {
	_, err := post[nothing](ctx, c, routeCreateRepo, name, opts)
	return err
}

// Commit calls Server.Commit.
func (c *Client) Commit(ctx context.Context, repo string, change Change) (string, error) {
	return post[string](ctx, c, routeCommit, repo, change)
}

// Tag calls Server.Tag.
func (c *Client) Tag(ctx context.Context, repo string, tag Tag) error {
	_, err := post[nothing](ctx, c, routeTag, repo, tag)
	return err
}

// DeleteBranch calls Server.DeleteBranch.
func (c *Client) DeleteBranch(ctx context.Context, repo, branch string) error {
	_, err := post[nothing](ctx, c, routeDeleteBranch, repo, branch)
	return err
}

// SetState calls Server.SetState.
func (c *Client) SetState(ctx context.Context, repo string, state State) error {
	_, err := post[nothing](ctx, c, routeSetState, repo, state)
	return err
}

// Stats calls Server.Stats.
func (c *Client) Stats(ctx context.Context, repo string) (Stats, error) {
	return post[Stats](ctx, c, routeStats, repo, nothing{})
}

// HostKeys calls Server.HostKeys.
func (c *Client) HostKeys(ctx context.Context) ([]string, error) {
	return post[[]string](ctx, c, routeHostKeys, "", nothing{})
}

func post[Result, Arg any](ctx context.Context, c *Client, route, repo string, arg Arg) (result Result, err error) {
	body, err := json.Marshal(call[Arg]{Repo: repo, Arg: arg})
	if err != nil {
		return result, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.baseURL+route, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.http.Do(req)
	if err != nil {
		return result, err
	}
	defer func() { _ = resp.Body.Close() }()
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		return result, err
	}
	if resp.StatusCode != http.StatusOK {
		return result, fmt.Errorf("git server %s: %s: %s", route, resp.Status, bytes.TrimSpace(answer))
	}
	err = json.Unmarshal(answer, &result)
	return result, err
}
