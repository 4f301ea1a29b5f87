package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// kubectl looks for the plugin and for its completion under these names on the PATH.
const (
	pluginName     = "kubectl-stackjob"
	completionName = "kubectl_complete-stackjob"
)

func installPluginCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "install-plugin [DIRECTORY]",
		Short: "Make this binary available as kubectl stackjob, with completion",
		Long: `Link this binary under the two names that kubectl looks for. The links go into DIRECTORY,
which has to be on your PATH, or else beside the binary.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			dir := filepath.Dir(self)
			if len(args) > 0 {
				dir = args[0]
			}
			if err := installPlugin(self, dir); err != nil {
				return err
			}
			if _, err := exec.LookPath(pluginName); err != nil {
				cmd.PrintErrf("warning: kubectl finds the plugin only once %s is on your PATH\n", dir)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Installed %s and %s in %s.\n", pluginName, completionName, dir)
			return err
		},
	}
}

func installPlugin(binary, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, name := range []string{pluginName, completionName} {
		if err := linkTo(binary, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// linkTo makes a symbolic link to the binary. It replaces the link of an earlier install, but never a file that is not a link.
func linkTo(binary, link string) error {
	self, err := os.Stat(binary)
	if err != nil {
		return err
	}
	existing, err := os.Lstat(link)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return os.Symlink(binary, link)
	case err != nil:
		return err
	case os.SameFile(existing, self):
		return nil // The binary itself has been installed under the plugin's name.
	case existing.Mode()&fs.ModeSymlink == 0:
		return fmt.Errorf("%s exists and is not a link: remove it first", link)
	}
	if err := os.Remove(link); err != nil {
		return err
	}
	return os.Symlink(binary, link)
}

// presentAsPlugin makes the help and the suggested commands say "kubectl stackjob".
func presentAsPlugin(root *cobra.Command) {
	const name = "kubectl stackjob"
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: name}
	// The completion command is left out, since kubectl's own completion script also serves its plugins.
	root.CompletionOptions.DisableDefaultCmd = true
	for _, cmd := range root.Commands() {
		cmd.Example = strings.ReplaceAll(cmd.Example, "  stackjob ", "  "+name+" ")
	}
}
