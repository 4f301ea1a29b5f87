package main

import (
	"context"
	_ "embed"
	"errors"
	"maps"
	"time"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/stackjob/stackjob/e2e/ledger"
)

//go:embed schema.json
var schema string

type provider struct {
	rpc.UnimplementedResourceProviderServer
	pod    string
	engine rpc.EngineClient
}

func (p *provider) call(ctx context.Context, verb ledger.Verb, id string, properties *structpb.Struct) (ledger.Item, error) {
	cloud, err := cloud()
	if err != nil {
		return ledger.Item{}, err
	}
	result, err := cloud.Do(ctx, ledger.Call{
		Verb:  verb,
		Item:  ledger.Item{ID: id, Name: text(properties, "name"), Value: text(properties, "value")},
		Pod:   p.pod,
		Takes: time.Duration(number(properties, string(verb)+"Seconds") * float64(time.Second)),
	})
	switch {
	case err != nil:
		return ledger.Item{}, err
	case result.Crash != "":
		return ledger.Item{}, crash(result.Crash)
	case result.Error != "":
		return ledger.Item{}, errors.New(result.Error)
	}
	return result.Item, nil
}

func text(s *structpb.Struct, key string) string    { return s.GetFields()[key].GetStringValue() }
func number(s *structpb.Struct, key string) float64 { return s.GetFields()[key].GetNumberValue() }

func (*provider) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: "0.1.0"}, nil
}

func (*provider) GetSchema(context.Context, *rpc.GetSchemaRequest) (*rpc.GetSchemaResponse, error) {
	return &rpc.GetSchemaResponse{Schema: schema}, nil
}

// Configure claims no support for secrets. The engine then marks an output secret when the input of its name is.
func (*provider) Configure(context.Context, *rpc.ConfigureRequest) (*rpc.ConfigureResponse, error) {
	return &rpc.ConfigureResponse{}, nil
}

func (p *provider) Cancel(ctx context.Context, _ *emptypb.Empty) (*emptypb.Empty, error) {
	_, err := p.call(ctx, ledger.Cancel, "", nil)
	return &emptypb.Empty{}, err
}

func (p *provider) Check(ctx context.Context, r *rpc.CheckRequest) (*rpc.CheckResponse, error) {
	_, err := p.call(ctx, ledger.Check, "", r.GetNews())
	return &rpc.CheckResponse{Inputs: r.GetNews()}, err
}

func (*provider) Diff(_ context.Context, r *rpc.DiffRequest) (*rpc.DiffResponse, error) {
	diff := &rpc.DiffResponse{Changes: rpc.DiffResponse_DIFF_NONE}
	for _, key := range []string{"name", "value"} {
		if text(r.GetOlds(), key) == text(r.GetNews(), key) {
			continue
		}
		diff.Changes, diff.Diffs = rpc.DiffResponse_DIFF_SOME, append(diff.Diffs, key)
		if key == "name" {
			diff.Replaces = []string{key}
		}
	}
	return diff, nil
}

func (p *provider) Create(ctx context.Context, r *rpc.CreateRequest) (*rpc.CreateResponse, error) {
	item, err := p.call(ctx, ledger.Create, "", r.GetProperties())
	return &rpc.CreateResponse{Id: item.ID, Properties: r.GetProperties()}, err
}

func (p *provider) Read(ctx context.Context, r *rpc.ReadRequest) (*rpc.ReadResponse, error) {
	item, err := p.call(ctx, ledger.Read, r.GetId(), r.GetProperties())
	if err != nil || item.ID == "" {
		return &rpc.ReadResponse{}, err
	}
	return &rpc.ReadResponse{Id: item.ID, Properties: asFound(r.GetProperties(), item), Inputs: asFound(r.GetInputs(), item)}, nil
}

// asFound changes only what differs, so that a value that was left out does not come back as an empty one.
func asFound(known *structpb.Struct, item ledger.Item) *structpb.Struct {
	fields := map[string]*structpb.Value{}
	maps.Copy(fields, known.GetFields())
	for key, found := range map[string]string{"name": item.Name, "value": item.Value} {
		if found != text(known, key) {
			fields[key] = structpb.NewStringValue(found)
		}
	}
	return &structpb.Struct{Fields: fields}
}

func (p *provider) Update(ctx context.Context, r *rpc.UpdateRequest) (*rpc.UpdateResponse, error) {
	_, err := p.call(ctx, ledger.Update, r.GetId(), r.GetNews())
	return &rpc.UpdateResponse{Properties: r.GetNews()}, err
}

func (p *provider) Delete(ctx context.Context, r *rpc.DeleteRequest) (*emptypb.Empty, error) {
	_, err := p.call(ctx, ledger.Delete, r.GetId(), r.GetProperties())
	return &emptypb.Empty{}, err
}
