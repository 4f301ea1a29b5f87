package runner

import "github.com/spf13/cobra"

// Commands returns the commands that a Job's pod runs. People have no use for them.
func Commands(version string) []*cobra.Command {
	return []*cobra.Command{
		{Use: "fetch", Hidden: true, RunE: func(cmd *cobra.Command, _ []string) error { return Fetch(cmd.Context()) }},
		{Use: "run", Hidden: true, RunE: func(cmd *cobra.Command, _ []string) error { return Run(cmd.Context(), version) }},
		{Use: "pre-stop", Hidden: true, Run: func(cmd *cobra.Command, _ []string) { PreStop(cmd.Context()) }},
	}
}
