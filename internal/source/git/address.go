package git

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const schemeSSH = "ssh"

var (
	defaultPorts = map[string]int{"http": 80, "https": 443, schemeSSH: 22}

	// scpForm is [user@]host:[port:]path. The port is an extension by go-git that existing manifests may use.
	scpForm  = regexp.MustCompile(`^(?:([^:/]+)@)?(\[[^\]]+\]|[^:/@]+):(?:(\d{1,5}):)?([^:\\@][^@]*)$`)
	hostName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`)
	scheme   = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://`)
)

// address is a repository's URL in its parts. The path is as the server gets it: escaped for HTTP, and unescaped for SSH.
// A path without a leading slash, as in git@host:org/repo, is relative to the user's home on the server.
type address struct {
	scheme         string
	user, password string
	host           string
	port           int
	path           string
}

// ValidateURL accepts http, https and ssh URLs and the scp form, user@host:path. Its error is an ErrInvalid.
func ValidateURL(url string) error {
	_, err := parseAddress(url)
	return err
}

// Redact returns the URL without userinfo, query or fragment. It is safe on URLs that do not parse.
func Redact(url string) string {
	url = strings.TrimSpace(url)
	prefix := scheme.FindString(url)
	rest := url[len(prefix):]
	start := strings.LastIndex(rest, "@") + 1
	end := strings.IndexAny(rest, "?#")
	switch {
	case end < 0:
		return prefix + rest[start:]
	case end < start:
		// Either the "?" is in a password or the "@" is in a query, so no part is known to be harmless.
		return prefix + redacted
	default:
		return prefix + rest[start:end]
	}
}

func parseAddress(raw string) (address, error) {
	raw = strings.TrimSpace(raw)
	parse := parseSCP
	if strings.Contains(raw, "://") {
		parse = parseURL
	}
	addr, problem := parse(raw)
	if problem == "" {
		problem = addr.problem()
	}
	if problem != "" {
		return address{}, invalidf("repository URL %q %s", Redact(raw), problem)
	}
	addr.host = strings.ToLower(addr.host)
	addr.path = strings.TrimRight(addr.path, "/")
	return addr, nil
}

const notRemote = "is not a remote repository: write https://host/path, ssh://user@host/path or user@host:path"

func parseURL(raw string) (addr address, problem string) {
	u, err := url.Parse(raw)
	if err != nil {
		// The parser's own message is left out, because it quotes the URL with its password.
		return addr, "is malformed: check the port, and percent-encode special characters"
	}
	if _, known := defaultPorts[u.Scheme]; !known {
		return addr, notRemote
	}
	if strings.ContainsAny(raw, "?#") {
		return addr, "has a query or fragment: remove it, and name the branch and directory in their own fields"
	}
	// In https://to/ken@host/repo, the parser takes half of the credential for the host. So a URL with an "@" after a slash is refused.
	_, path, _ := strings.Cut(strings.TrimPrefix(raw[len(u.Scheme):], "://"), "/")
	if strings.Contains(path, "@") {
		return addr, `has "@" after a slash: percent-encode special characters`
	}
	addr = address{scheme: u.Scheme, user: u.User.Username(), host: u.Hostname(), path: u.EscapedPath()}
	addr.password, _ = u.User.Password()
	addr.port = parsePort(u.Port(), u.Scheme)
	if addr.isSSH() {
		addr.path = u.Path
	}
	return addr, ""
}

func parseSCP(raw string) (addr address, problem string) {
	m := scpForm.FindStringSubmatch(raw)
	if m == nil {
		return addr, notRemote
	}
	user := m[1]
	host := strings.Trim(m[2], "[]")
	// C:/repo, file:/repo and https:/host/repo match the scp form, but are not SSH addresses, so they are refused.
	if user == "" && (len(host) == 1 || slices.Contains([]string{"file", "http", "https", schemeSSH}, strings.ToLower(host))) {
		return addr, notRemote
	}
	return address{scheme: schemeSSH, user: user, host: host, port: parsePort(m[3], schemeSSH), path: m[4]}, ""
}

// parsePort returns 0 for a port that is out of range.
func parsePort(port, scheme string) int {
	if port == "" {
		return defaultPorts[scheme]
	}
	n, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return 0
	}
	return int(n)
}

func (a address) problem() string {
	switch {
	case !hostName.MatchString(a.host) && net.ParseIP(a.host) == nil:
		return "has no valid host"
	case a.port == 0:
		return "has a port outside 1-65535"
	case strings.Trim(a.path, "/") == "":
		return "has no repository path"
	case strings.HasPrefix(a.path, "-"), strings.ContainsFunc(a.path, unicode.IsControl):
		return "has a path that starts with a dash or holds a control character"
	}
	return ""
}

func (a address) isSSH() bool { return a.scheme == schemeSSH }

func (a address) hostPort() string { return net.JoinHostPort(a.host, strconv.Itoa(a.port)) }

// authority returns host:port, or only the host if the port is the scheme's default.
func (a address) authority() string {
	return strings.TrimSuffix(a.hostPort(), fmt.Sprintf(":%d", defaultPorts[a.scheme]))
}

// String returns the URL without userinfo.
func (a address) String() string { return a.format("") }

// origin is the URL to record in a checkout's .git/config. It keeps the user of an SSH URL, but not that of an HTTP URL,
// which may be a token.
func (a address) origin() string {
	if a.isSSH() {
		return a.format(a.sshUser() + "@")
	}
	return a.String()
}

func (a address) format(login string) string {
	if strings.HasPrefix(a.path, "/") {
		return a.scheme + "://" + login + a.authority() + a.path
	}
	return login + a.authority() + ":" + a.path
}

func (a address) sshUser() string { return cmp.Or(a.user, "git") }

// Locate returns the URL of the server that has a repository's web pages, and the repository's path there.
// For git@github.com:acme/infra.git, those are https://github.com and acme/infra.
func Locate(url string) (server, path string, err error) {
	addr, err := parseAddress(url)
	server = addr.scheme + "://" + addr.authority()
	if addr.isSSH() {
		server = "https://" + address{scheme: "https", host: addr.host, port: defaultPorts["https"]}.authority()
	}
	return server, strings.TrimSuffix(strings.Trim(addr.path, "/"), ".git"), err
}
