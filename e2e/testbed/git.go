package testbed

import "github.com/stackjob/stackjob/internal/source/gittest"

// Git controls the git server. All namespaces share it, so name a repository after the namespace: "NAMESPACE/infra".
type Git struct {
	*gittest.Client
	// HTTPAddr and SSHAddr are the host and port at which pods reach it.
	HTTPAddr, SSHAddr string
}

// Git controls the git server.
func (c Client) Git() Git {
	return Git{Client: gittest.NewClient(c.HTTP, c.URL+"/git"), HTTPAddr: c.address(GitHTTPPort), SSHAddr: c.address(GitSSHPort)}
}

// HTTPURL is where a pod finds the repository over HTTP.
func (g Git) HTTPURL(repo string) string { return "http://" + g.HTTPAddr + "/" + repo + ".git" }

// SSHURL is where a pod finds the repository over SSH.
func (g Git) SSHURL(repo string) string { return "ssh://git@" + g.SSHAddr + "/" + repo + ".git" }
