package main

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/pulumi/pulumi/sdk/v3/python/toolchain"
)

// python leaves pip and uv to the library that the real host uses.
type python struct{}

func pythonToolchain(program *rpc.ProgramInfo) (toolchain.Toolchain, error) {
	options := toolchain.PythonOptions{
		Root: program.RootDirectory, ProgramDir: program.ProgramDirectory, Virtualenv: option(program, "virtualenv"),
	}
	switch option(program, "toolchain") {
	case "pip":
		options.Toolchain = toolchain.Pip
	case "uv":
		options.Toolchain = toolchain.Uv
	}
	return toolchain.ResolveToolchain(options)
}

func (python) install(ctx context.Context, program *rpc.ProgramInfo, stdout, stderr io.Writer) error {
	tools, err := pythonToolchain(program)
	if err != nil {
		return err
	}
	return tools.InstallDependencies(ctx, program.ProgramDirectory, false, true, stdout, stderr)
}

func (python) listPackages(ctx context.Context, program *rpc.ProgramInfo) error {
	tools, err := pythonToolchain(program)
	if err != nil {
		return err
	}
	return tools.EnsureVenv(ctx, program.ProgramDirectory, false, true, os.Stderr, os.Stderr)
}

func (python) command(ctx context.Context, program *rpc.ProgramInfo) (*exec.Cmd, error) {
	tools, err := pythonToolchain(program)
	if err != nil {
		return nil, err
	}
	return tools.Command(ctx, program.ProgramDirectory)
}

type golang struct{}

func runGo(ctx context.Context, program *rpc.ProgramInfo, stdout, stderr io.Writer, args ...string) error {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = program.ProgramDirectory, stdout, stderr
	return cmd.Run()
}

func (golang) install(ctx context.Context, program *rpc.ProgramInfo, stdout, stderr io.Writer) error {
	return runGo(ctx, program, stdout, stderr, "mod", "tidy")
}

func (golang) listPackages(context.Context, *rpc.ProgramInfo) error { return nil }

func (golang) command(ctx context.Context, program *rpc.ProgramInfo) (*exec.Cmd, error) {
	target := option(program, "buildTarget")
	if target == "" {
		dir, err := os.MkdirTemp("", "program")
		if err != nil {
			return nil, err
		}
		target = filepath.Join(dir, "program")
	}
	err := runGo(ctx, program, os.Stdout, os.Stderr, "build", "-buildvcs=false", "-trimpath", "-o", target)
	return exec.CommandContext(ctx, target), err
}
