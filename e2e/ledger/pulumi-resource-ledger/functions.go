package main

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"strings"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"
)

func (p *provider) Invoke(ctx context.Context, r *rpc.InvokeRequest) (*rpc.InvokeResponse, error) {
	data, err := p.invoke(ctx, r.GetTok(), r.GetArgs())
	if err != nil {
		return nil, err
	}
	// A Pulumi string is UTF-8, so the other two are what tells of any other bytes.
	return &rpc.InvokeResponse{Return: &structpb.Struct{Fields: map[string]*structpb.Value{
		"value":  structpb.NewStringValue(strings.ToValidUTF8(string(data), "\uFFFD")),
		"base64": structpb.NewStringValue(base64.StdEncoding.EncodeToString(data)),
		"sha256": structpb.NewStringValue(fmt.Sprintf("%x", sha256.Sum256(data))),
	}}}, nil
}

func (p *provider) invoke(ctx context.Context, function string, args *structpb.Struct) ([]byte, error) {
	switch function {
	case "ledger:index:env":
		value, ok := os.LookupEnv(text(args, "name"))
		if !ok {
			return nil, fmt.Errorf("the environment has no %s", text(args, "name"))
		}
		return []byte(value), nil
	case "ledger:index:file":
		return os.ReadFile(text(args, "path"))
	case "ledger:index:print":
		return []byte(text(args, "text")), p.print(ctx, int(number(args, "bytes")), text(args, "text"))
	default:
		return nil, fmt.Errorf("the ledger has no function %s", function)
	}
}

func (p *provider) print(ctx context.Context, filler int, text string) error {
	chunk := strings.Repeat(strings.Repeat("x", 127)+"\n", 512)
	for ; filler > 0; filler -= len(chunk) {
		if err := p.log(ctx, chunk[:min(filler, len(chunk))]); err != nil {
			return err
		}
	}
	if text == "" {
		return nil
	}
	return p.log(ctx, text)
}

func (p *provider) log(ctx context.Context, message string) error {
	_, err := p.engine.Log(ctx, &rpc.LogRequest{Severity: rpc.LogSeverity_INFO, Message: message})
	return err
}
