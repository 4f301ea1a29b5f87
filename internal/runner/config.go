package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/stackconfig"
)

// setPlainConfig sets the plain values, and returns the secret ones, which only the CLI can encrypt.
func (r *run) setPlainConfig(values config.Map) ([]protocol.ConfigItem, error) {
	stack := stackconfig.Config{Plain: values, MadeSecret: func(item protocol.ConfigItem) {
		r.say("%s: %s is set as a secret, because Pulumi's settings file cannot hold it in clear text", item.Field, item.Key)
	}}
	for _, item := range r.request.Config {
		if !strings.Contains(item.Key, ":") {
			item.Key = r.project.name() + ":" + item.Key
		}
		err := r.readValue(&item)
		if err == nil {
			err = stack.Set(item)
		}
		if err != nil {
			return nil, failForGood(v1.ReasonSpecInvalid, "%s: %v", item.Field, err)
		}
	}
	return stack.Secrets, nil
}

// readValue fills in a value that only the container has.
func (r *run) readValue(item *protocol.ConfigItem) (err error) {
	switch {
	case item.FromFile != "":
		item.Value, err = os.ReadFile(item.FromFile)
	case item.FromEnv != "":
		value, set := os.LookupEnv(item.FromEnv)
		if !set {
			return fmt.Errorf("the variable %s is not set", item.FromEnv)
		}
		item.Value = []byte(value)
	}
	if item.Secret {
		r.secrets.Add(string(item.Value))
	}
	if item.JSON {
		if item.Value = plainText(item.Value); err == nil && !json.Valid(item.Value) {
			return errors.New("the value is not JSON")
		}
	}
	return err
}
