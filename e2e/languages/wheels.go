package languages

import (
	"context"
	"encoding/csv"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing/fstest"

	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/workspace"
)

var (
	wheelTag = regexp.MustCompile(`(?m)^Tag: (\S+)`)
	// addedByInstall matches the files of an installed package that its wheel did not have.
	addedByInstall = regexp.MustCompile(`^\.\./|\.pyc$|\.dist-info/(INSTALLER|REQUESTED|direct_url\.json)$`)
)

// writeWheel adds a package of pure Python to the directory wheels.
func (s scratch) writeWheel(name, version string, requires []string, files fstest.MapFS) error {
	metadata := fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version)
	for _, requirement := range requires {
		metadata += "Requires-Dist: " + requirement + "\n"
	}
	info := name + "-" + version + ".dist-info/"
	files[info+"METADATA"] = &fstest.MapFile{Data: []byte(metadata)}
	files[info+"WHEEL"] = &fstest.MapFile{Data: []byte("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")}
	return s.packWheel(name+"-"+version, files)
}

// packWheel lists the files in the wheel's RECORD, and puts the wheel where an index has it. stem is NAME-VERSION.
func (s scratch) packWheel(stem string, files fstest.MapFS) error {
	record := &fstest.MapFile{}
	files[stem+".dist-info/RECORD"] = record
	for name := range files {
		record.Data = fmt.Appendf(record.Data, "\"%s\",,\n", name)
	}
	archive, err := zipFiles(files)
	if err != nil {
		return err
	}
	tags := wheelTag.FindAllSubmatch(files[stem+".dist-info/WHEEL"].Data, -1)
	name, _, _ := strings.Cut(stem, "-")
	dir := strings.ToLower(strings.NewReplacer("_", "-", ".", "-").Replace(name))
	return s.write(fmt.Sprintf("wheels/%s/%s-%s.whl", dir, stem, tags[len(tags)-1][1]), archive)
}

// repackInstalled makes a wheel of each package in a directory site-packages.
func (s scratch) repackInstalled(site string) error {
	records, _ := filepath.Glob(filepath.Join(site, "*.dist-info", "RECORD")) // The pattern is valid.
	for _, record := range records {
		listing, err := os.ReadFile(record)
		if err != nil {
			return err
		}
		rows, err := csv.NewReader(strings.NewReader(string(listing))).ReadAll()
		if err != nil {
			return fmt.Errorf("%s: %w", record, err)
		}
		files := fstest.MapFS{}
		for _, row := range rows {
			// A conda package may leave out a file that its RECORD lists.
			if content, err := os.ReadFile(filepath.Join(site, row[0])); err == nil && !addedByInstall.MatchString(row[0]) {
				files[row[0]] = &fstest.MapFile{Data: content}
			}
		}
		if err := s.packWheel(strings.TrimSuffix(filepath.Base(filepath.Dir(record)), ".dist-info"), files); err != nil {
			return err
		}
	}
	return nil
}

// writeRealSDK makes a wheel of Pulumi's own SDK. It requires what the tool python-sdk has.
func (s scratch) writeRealSDK(ctx context.Context, ws workspace.Workspace) error {
	module, err := image.Builder{Workspace: ws}.PulumiSDK(ctx)
	if err != nil {
		return err
	}
	library, files := os.DirFS(filepath.Join(module, "python", "lib")), fstest.MapFS{}
	err = fs.WalkDir(library, "pulumi", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(library, name)
		files[name] = &fstest.MapFile{Data: content}
		return err
	})
	if err != nil {
		return err
	}
	_, version, _ := strings.Cut(filepath.Base(module), "@v")
	return s.writeWheel("pulumi", version, strings.Fields(
		"grpcio protobuf dill semver pyyaml debugpy packaging typing-extensions opentelemetry-sdk opentelemetry-exporter-otlp-proto-grpc"), files)
}
