package stackconfig_test

import (
	"encoding/base64"
	"encoding/json"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/pulumi/pulumi/sdk/v3/go/common/encoding"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/stackconfig"
)

func TestStackConfig(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "stackconfig")
}

func structured(key, value string) protocol.ConfigItem {
	return protocol.ConfigItem{Key: key, JSON: true, Value: []byte(value)}
}

// seen returns what a program would get: the items are saved and loaded as the CLI does it, and the secrets laid on top.
func seen(items ...protocol.ConfigItem) (map[config.Key]string, error) {
	stack := stackconfig.Config{Plain: config.Map{}, MadeSecret: func(protocol.ConfigItem) {}}
	for _, item := range items {
		if err := stack.Set(item); err != nil {
			return nil, err
		}
	}
	file, err := encoding.YAML.Marshal(&workspace.ProjectStack{Config: stack.Plain})
	if err != nil {
		return nil, err
	}
	loaded, err := workspace.LoadProjectStackBytes(nil, &workspace.Project{Name: "app"}, file, "Pulumi.dev.yaml", encoding.YAML)
	if err != nil {
		return nil, err
	}
	for _, item := range stack.Secrets {
		key, err := config.ParseKey(item.Key)
		if err == nil {
			err = loaded.Config.Set(key, config.NewSecureValue(base64.StdEncoding.EncodeToString(item.Value)), item.Path)
		}
		if err != nil {
			return nil, err
		}
	}
	return loaded.Config.Decrypt(config.Base64Crypter)
}

var key = config.MustMakeKey("app", "a.b")

var _ = Describe("a value that is laid over others", func() {
	It("replaces the secrets below it, and no others", func() {
		secret := func(path string) protocol.ConfigItem {
			return protocol.ConfigItem{Key: path, Path: true, Secret: true, Value: []byte("hush")}
		}
		Expect(seen(structured("app:a.b", `{"old": "\nx\n"}`), secret(`app:["a.b"].leaf`), secret("app:a.b"), structured("app:a.b", `{"new": 1}`))).
			To(Equal(map[config.Key]string{key: `{"new":1}`, config.MustMakeKey("app", "a"): `{"b":"hush"}`}))
	})

	It("can be a secret in the middle of a list", func() {
		element := func(index, text string, secret bool) protocol.ConfigItem {
			return protocol.ConfigItem{Key: `app:["a.b"][` + index + "]", Path: true, Secret: secret, Value: []byte(text)}
		}
		Expect(seen(element("0", "a", false), element("1", "b", true), element("2", "c", false))).To(HaveKeyWithValue(key, `["a","b","c"]`))
	})

	It("keeps a whole number that a float cannot hold", func() {
		Expect(seen(structured("app:a.b", `[9007199254740993]`))).To(HaveKeyWithValue(key, `[9007199254740993]`))
	})

	It("is refused if one of its keys would be damaged", func() {
		Expect(seen(structured("app:a.b", `{"\nkey\n": 1}`))).Error().To(MatchError(ContainSubstring("one of its keys")))
		Expect(seen(structured("app:a.b", `{"a:b": "\ntext\n"}`))).Error().To(MatchError(ContainSubstring("a key with a colon")))
	})
})

func FuzzStringsSurvive(f *testing.F) {
	for _, seed := range []string{"", "plain", "007", "null", "\none\n", "\tone\ntwo", " one\ntwo", "\n", "a\r\nb \n\n", "\u2028x\n", "<<"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		quoted, err := json.Marshal(text)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(seen(protocol.ConfigItem{Key: "app:a.b", Value: []byte(text)})).To(HaveKeyWithValue(key, text))
		for _, around := range [][2]string{{`{"x": `, `}`}, {`[1, `, `]`}, {`{"x.y": [[{"z": `, `, "n": true}]]}`}} {
			value := around[0] + string(quoted) + around[1]
			g.Expect(seen(structured("app:a.b", value))).To(HaveKeyWithValue(key, MatchJSON(value)))
		}
	})
}
