package pulumi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

const (
	cloudTimeout = 30 * time.Second
	// maxCloudAnswer is large because Pulumi Cloud sends the stack's whole configuration with the details of an update.
	maxCloudAnswer = 16 << 20
	// maxCloudQuote is how much of a refusal's body goes into a message.
	maxCloudQuote = 500
)

// Cloud is a client for the few calls to Pulumi Cloud that the CLI has no suitable command for.
type Cloud struct{ URL, Token string }

// Refusal is an answer of Pulumi Cloud with an HTTP status of 300 or more.
type Refusal struct {
	Status int
	Body   string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("it answers %d %s", r.Status, protocol.Line(strings.TrimSpace(r.Body), maxCloudQuote))
}

func refusedWith(err error, status int) bool {
	refusal, refused := errors.AsType[*Refusal](err)
	return refused && refusal.Status == status
}

// Exchange trades an OIDC token for an access token, and returns how long the access token is valid.
// `pulumi login` can do the same only since version 3.209, and does not print the token, which the runner has to mask.
func (c Cloud) Exchange(ctx context.Context, oidc *v1.OIDC, idToken string) (token string, life time.Duration, err error) {
	kind, scope := "organization", ""
	if oidc.Team != "" {
		kind, scope = "team", "team:"+oidc.Team
	} else if oidc.User != "" {
		kind, scope = "personal", "user:"+oidc.User
	}
	var grant apitype.TokenExchangeGrantResponse
	err = c.call(ctx, http.MethodPost, "/api/oauth/token", url.Values{
		"grant_type":           {"urn:ietf:params:oauth:grant-type:token-exchange"},
		"subject_token_type":   {"urn:ietf:params:oauth:token-type:id_token"},
		"subject_token":        {idToken},
		"audience":             {oidc.Audience()},
		"requested_token_type": {"urn:pulumi:token-type:access_token:" + kind},
		"scope":                {scope},
		"expiration":           {strconv.Itoa(int(oidc.Life().Seconds()))},
	}, &grant)
	switch {
	case err != nil:
		return "", 0, err
	case grant.AccessToken == "":
		return "", 0, errors.New("its answer holds no token")
	case grant.ExpiresIn == 0:
		return grant.AccessToken, oidc.Life(), nil
	}
	return grant.AccessToken, time.Duration(grant.ExpiresIn) * time.Second, nil
}

// Update is an update of a stack in Pulumi Cloud.
type Update struct {
	ID string
	// Agent is the CLI.Agent of the command that began the update.
	Agent string
}

// UpdateInProgress returns the update that is in progress on a stack, or nil. The stack is named as organization/project/stack.
func (c Cloud) UpdateInProgress(ctx context.Context, stack string) (*Update, error) {
	var latest struct {
		UpdateID string `json:"updateID"`
		Info     struct {
			Result      apitype.UpdateResult `json:"result"`
			Environment map[string]string    `json:"environment"`
		} `json:"info"`
	}
	err := c.call(ctx, http.MethodGet, "/api/stacks/"+stack+"/updates/latest", nil, &latest)
	if refusedWith(err, http.StatusNotFound) {
		// The stack has never been updated.
		return nil, nil
	}
	if err != nil || latest.Info.Result != apitype.InProgressResult {
		return nil, err
	}
	return &Update{ID: latest.UpdateID, Agent: latest.Info.Environment["exec.agent"]}, nil
}

// RemoteConfig returns the ESC environment that holds a stack's configuration, or nil if the stack uses a settings file.
func (c Cloud) RemoteConfig(ctx context.Context, stack string) (*apitype.StackConfig, error) {
	var found struct {
		Config *apitype.StackConfig `json:"config"`
	}
	err := c.call(ctx, http.MethodGet, "/api/stacks/"+stack, nil, &found)
	if err != nil || found.Config == nil || found.Config.Environment == "" {
		return nil, err
	}
	return found.Config, nil
}

// Cancel cancels one particular update. `pulumi cancel` would cancel whichever update is in progress by then, even a person's.
func (c Cloud) Cancel(ctx context.Context, stack string, update *Update) error {
	err := c.call(ctx, http.MethodPost, "/api/stacks/"+stack+"/update/"+url.PathEscape(update.ID)+"/cancel", nil, nil)
	if err == nil {
		return nil
	}
	// Pulumi Cloud also refuses to cancel an update that has just ended by itself, which does not count as a failure.
	current, readErr := c.UpdateInProgress(ctx, stack)
	if readErr == nil && (current == nil || current.ID != update.ID) {
		return nil
	}
	return err
}

func (c Cloud) call(ctx context.Context, method, path string, form url.Values, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, cloudTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/vnd.pulumi+8")
	request.Header.Set("Content-Type", "application/json")
	if form != nil {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "token "+c.Token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxCloudAnswer))
	if response.StatusCode >= http.StatusMultipleChoices {
		return &Refusal{Status: response.StatusCode, Body: string(body)}
	}
	if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(body, answer)
}

// ErrNoFullName says that the CLI is too old for FullName.
var ErrNoFullName = errors.New("a Pulumi CLI before 3.122 does not tell the stack's organization")

// FullName returns the stack's name as organization/project/stack.
func (c *CLI) FullName(ctx context.Context) (string, error) {
	if strings.Count(c.Stack, "/") == 2 {
		return c.Stack, nil
	}
	var printed outputStart
	start := call{stop: kill, stdout: &printed, quiet: true}
	err := c.run(ctx, start, "stack", "--show-name", "--fully-qualify-stack-names", "--stack", c.Stack)
	name := strings.TrimSpace(string(printed))
	if err == nil && strings.Count(name, "/") != 2 {
		err = ErrNoFullName
	}
	return name, err
}
