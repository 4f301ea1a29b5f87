package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"
)

type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func versionCommand(version string) *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version of this binary", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions}
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		b := build{Version: version, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
		return emit(cmd, output, b, fmt.Sprintf("stackjob %s (%s, %s)\n", b.Version, b.Go, b.Platform))
	}
	return cmd
}
