// Command host stands in for Pulumi's language hosts for Python and Go, which are not published as Go modules. Its file's name says which
// of the two it is. It runs the real package managers and the real compiler. The programs have a small substitute for Pulumi's SDK, which
// prints each resource for this host to register.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
)

// language is what differs between Python and Go.
type language interface {
	install(ctx context.Context, program *rpc.ProgramInfo, stdout, stderr io.Writer) error
	// listPackages does the work that the real host does to list a program's providers.
	listPackages(ctx context.Context, program *rpc.ProgramInfo) error
	command(ctx context.Context, program *rpc.ProgramInfo) (*exec.Cmd, error)
}

func main() {
	log.SetOutput(os.Stderr) // importing Pulumi's SDK silences the default logger
	h := &host{language: python{}}
	if strings.HasSuffix(os.Args[0], "-go") {
		h.language = golang{}
	}
	server, err := rpcutil.ServeWithOptions(rpcutil.ServeOptions{Init: func(server *grpc.Server) error {
		rpc.RegisterLanguageRuntimeServer(server, h)
		return nil
	}})
	if err != nil {
		log.Fatal(err)
	}
	// The engine reads the port from the first line.
	fmt.Println(server.Port)
	log.Fatal(<-server.Done)
}

type host struct {
	rpc.UnimplementedLanguageRuntimeServer
	language language
}

func (*host) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{}, nil
}

func (h *host) GetRequiredPackages(ctx context.Context, request *rpc.GetRequiredPackagesRequest) (*rpc.GetRequiredPackagesResponse, error) {
	return &rpc.GetRequiredPackagesResponse{}, h.language.listPackages(ctx, request.Info)
}

func (h *host) InstallDependencies(request *rpc.InstallDependenciesRequest, stream rpc.LanguageRuntime_InstallDependenciesServer) error {
	closer, stdout, stderr, err := rpcutil.MakeInstallDependenciesStreams(stream, false)
	if err != nil {
		return err
	}
	return errors.Join(h.language.install(stream.Context(), request.Info, stdout, stderr), closer.Close())
}

func (h *host) Run(ctx context.Context, request *rpc.RunRequest) (*rpc.RunResponse, error) {
	cmd, err := h.language.command(ctx, request.Info)
	if err != nil {
		return nil, err
	}
	printed, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("the program failed: %w\n%s", err, printed)
	}
	return &rpc.RunResponse{}, register(ctx, request, string(printed))
}

// register registers the stack, and a resource for each line that has its type, its name and its value with tabs between them.
func register(ctx context.Context, request *rpc.RunRequest, printed string) error {
	connection, err := grpc.NewClient(request.MonitorAddress, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer connection.Close()
	monitor := rpc.NewResourceMonitorClient(connection)
	stack, err := monitor.RegisterResource(ctx, &rpc.RegisterResourceRequest{
		Type: "pulumi:pulumi:Stack", Name: request.Project + "-" + request.Stack,
	})
	if err != nil {
		return err
	}
	for line := range strings.Lines(printed) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if len(fields) != 3 {
			return fmt.Errorf("the program has printed %q", line)
		}
		properties := map[string]*structpb.Value{"name": structpb.NewStringValue(fields[1]), "value": structpb.NewStringValue(fields[2])}
		_, err := monitor.RegisterResource(ctx, &rpc.RegisterResourceRequest{
			Type: fields[0], Name: fields[1], Custom: true, Parent: stack.Urn, Version: "0.1.0", Object: &structpb.Struct{Fields: properties},
		})
		if err != nil {
			return err
		}
	}
	_, err = monitor.RegisterResourceOutputs(ctx, &rpc.RegisterResourceOutputsRequest{Urn: stack.Urn, Outputs: &structpb.Struct{}})
	return err
}

func option(program *rpc.ProgramInfo, name string) string {
	return program.GetOptions().GetFields()[name].GetStringValue()
}
