package pulumi

import "context"

// Install installs the program's packages and plugins.
func (c *CLI) Install(ctx context.Context) error {
	return c.run(ctx, call{stop: kill}, "install")
}

// InstallIn installs the packages of the policy pack in a directory.
func (c *CLI) InstallIn(ctx context.Context, dir string) error {
	return c.run(ctx, call{stop: kill}, "install", "--cwd", dir)
}

// CreateStack creates the stack, and writes how its secrets are encrypted into its settings file.
func (c *CLI) CreateStack(ctx context.Context, secretsProvider string) error {
	args := append([]string{"stack", "init", "--stack", c.Stack}, flagIf(secretsProvider != "", "--secrets-provider", secretsProvider)...)
	return c.run(ctx, call{stop: killLater, quiet: true, env: lazyGC}, args...)
}

// RemoveStack removes an empty stack from the backend.
func (c *CLI) RemoveStack(ctx context.Context) error {
	return c.run(ctx, call{stop: killLater}, "stack", "rm", "--yes", "--stack", c.Stack)
}

// Rename gives a resource another name in the state.
func (c *CLI) Rename(ctx context.Context, urn, name string) error {
	return c.EditState(ctx, "rename", []string{urn, name})
}

// EditState runs a subcommand of `pulumi state`, such as "delete". Each such subcommand writes the state only once.
func (c *CLI) EditState(ctx context.Context, command string, operands []string) error {
	// --force lets a protected resource be forgotten. If a person had to unprotect it first,
	// a destroy that only the protection is blocking could delete the resource before it is forgotten.
	args := append([]string{"state", command, "--yes", "--stack", c.Stack}, flagIf(command == "delete", "--force")...)
	return c.run(ctx, call{stop: killLater, operands: operands}, args...)
}

// lazyGC makes the CLI collect garbage less often, which saves a quarter of the time of a short command.
// It must not be used for a command that reads a state, because it doubles the time for a large state.
// Nor must it be used for a command that starts a program, because the program would inherit the variables.
var lazyGC = []string{"GOGC=off", "GOMEMLIMIT=128MiB"}
