// Command pulumi-language-ledger runs policy packs whose runtime is "ledger", and is a compiled analyzer too. Whatever the pack
// holds, it refuses an item with the value "forbidden", and advises against one with the value "frowned".
package main

import (
	"context"
	"fmt"
	"log"
	"net"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
)

type analyzer struct {
	rpc.UnimplementedAnalyzerServer
}

// language is asked to start a pack, and names its own port for that.
type language struct {
	rpc.UnimplementedLanguageRuntimeServer
	port string
}

func (language) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: "0.1.0"}, nil
}

func (l language) RunPlugin(_ *rpc.RunPluginRequest, stream rpc.LanguageRuntime_RunPluginServer) error {
	err := stream.Send(&rpc.RunPluginResponse{Output: &rpc.RunPluginResponse_Stdout{Stdout: []byte(l.port)}})
	<-stream.Context().Done()
	return err
}

func main() {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer()
	rpc.RegisterAnalyzerServer(server, analyzer{})
	port := fmt.Sprintln(listener.Addr().(*net.TCPAddr).Port)
	rpc.RegisterLanguageRuntimeServer(server, language{port: port})
	fmt.Print(port) // the engine reads it from the first line
	log.Fatal(server.Serve(listener))
}

func (analyzer) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: "0.1.0"}, nil
}

func (analyzer) GetAnalyzerInfo(context.Context, *emptypb.Empty) (*rpc.AnalyzerInfo, error) {
	return &rpc.AnalyzerInfo{Name: "house-rules", Version: "0.1.0"}, nil
}

func (analyzer) Analyze(_ context.Context, request *rpc.AnalyzeRequest) (*rpc.AnalyzeResponse, error) {
	value := request.GetProperties().GetFields()["value"].GetStringValue()
	level, objects := map[string]rpc.EnforcementLevel{"forbidden": rpc.EnforcementLevel_MANDATORY, "frowned": rpc.EnforcementLevel_ADVISORY}[value]
	if !objects {
		return &rpc.AnalyzeResponse{}, nil
	}
	return &rpc.AnalyzeResponse{Diagnostics: []*rpc.AnalyzeDiagnostic{{
		PolicyName: "no-" + value, PolicyPackName: "house-rules", PolicyPackVersion: "0.1.0",
		Message: "Choose another value.", EnforcementLevel: level, Urn: request.GetUrn(),
	}}}, nil
}
