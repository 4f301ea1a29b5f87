package protocol

import (
	"net/url"
	"regexp"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// StateID identifies a state. It ignores any credentials in the backend's URL, so that rotating them does not change the ID.
func StateID(backend, project, stack string) string {
	public, _ := SplitURL(backend)
	return v1.Digest(strings.TrimRight(public, "/"), project, stack)
}

var (
	userInfo = regexp.MustCompile(`^([a-zA-Z][-+.a-zA-Z0-9]*://)([^/?#]*)@`)
	// unescapedUserInfo matches a URL whose password contains an unescaped /, ? or #. It does not match host:8080/a@b, where
	// the text after the colon is a port.
	unescapedUserInfo = regexp.MustCompile(`^([a-zA-Z][-+.a-zA-Z0-9]*://)([^/?#:@\[]*:[0-9]*[^0-9/?#@][^@]*)@`)
	secretParameter   = regexp.MustCompile(`(?i)([?&][^=&]*(?:password|secret|token|sig|credential|key)[^=&]*=)([^&]+)`)
)

// SplitURL separates a URL from the credentials in it. It does not parse the URL, so that it finds the credentials even in a malformed one.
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
