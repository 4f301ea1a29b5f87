package protocol

import (
	"encoding/json"
	"net/url"
	"regexp"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Retained is what a destroy needs when the source is gone. It is kept, packed, in the Stack's
// retained Secret under the ID of its state.
type Retained struct {
	Header
	// Backend is the whole URL, credentials included.
	Backend string `json:"backend"`
	// Owner is the organization in Pulumi Cloud that has the stack, if that is known.
	Owner string `json:"owner,omitempty"`
	// Project is a Pulumi.yaml without anything that refers to the source.
	Project []byte `json:"project"`
	// Settings is the Pulumi.<stack>.yaml that the last update ran with.
	Settings []byte `json:"settings,omitempty"`
}

// SavedPlan is a plan between its preview and its update. It is packed, and split over Secrets.
type SavedPlan struct {
	Header
	// Plan is the file that `pulumi preview --save-plan` wrote.
	Plan json.RawMessage `json:"plan"`
	// Encryption is what the plan's secrets are encrypted with.
	Encryption Encryption `json:"encryption"`
}

// PlanKey is the key of a plan's part in its Secret.
const PlanKey = "plan"

// MaxPlanParts bounds the Secrets of one plan.
const MaxPlanParts = 64

// Encryption is the part of a stack's settings that says how its secrets are encrypted.
type Encryption struct {
	Provider     string `json:"provider,omitempty"`
	EncryptedKey string `json:"encryptedKey,omitempty"`
	Salt         string `json:"salt,omitempty"`
}

// StateID identifies a state. Credentials are no part of it, so that they can be rotated.
func StateID(backend, project, stack string) string {
	public, _ := SplitURL(backend)
	return v1.Digest(strings.TrimRight(public, "/"), project, stack)
}

var (
	userInfo = regexp.MustCompile(`^([a-zA-Z][-+.a-zA-Z0-9]*://)([^/?#]*)@`)
	// unescapedUserInfo has a password with /, ? or # in it. What follows the colon is then no port.
	unescapedUserInfo = regexp.MustCompile(`^([a-zA-Z][-+.a-zA-Z0-9]*://)([^/?#:@\[]*:[0-9]*[^0-9/?#@][^@]*)@`)
	secretParameter   = regexp.MustCompile(`(?i)([?&][^=&]*(?:password|secret|token|sig|credential|key)[^=&]*=)([^&]+)`)
)

// SplitURL separates a URL from the credentials in it. It works on the text, so that a URL
// which does not parse gives up its credentials too.
func SplitURL(address string) (public string, credentials []string) {
	public = address
	for match := findUserInfo(public); match != nil; match = findUserInfo(public) {
		user, password, hasPassword := strings.Cut(match[2], ":")
		switch {
		case hasPassword:
			credentials = append(credentials, password)
		case !strings.HasPrefix(address, "ssh:"):
			credentials = append(credentials, user) // a token in the place of a user
		}
		public = match[1] + public[len(match[0]):]
	}
	for _, match := range secretParameter.FindAllStringSubmatch(public, -1) {
		credentials = append(credentials, match[2])
	}
	for _, credential := range credentials {
		if plain, err := url.PathUnescape(credential); err == nil && plain != credential {
			credentials = append(credentials, plain)
		}
	}
	return secretParameter.ReplaceAllString(public, "$1"), credentials
}

func findUserInfo(address string) []string {
	if match := userInfo.FindStringSubmatch(address); match != nil {
		return match
	}
	return unescapedUserInfo.FindStringSubmatch(address)
}
