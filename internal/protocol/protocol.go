// Package protocol defines what the operator, the runner and the CLI exchange: the request that a run's pod is given, the logbook that the
// runner keeps in a ConfigMap, and the files that outlive the pod.
//
// Jobs outlive operator upgrades, so each document carries a version. Fields may be added within
// a version; a reader refuses a version that is newer than its own.
package protocol

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"sync"
)

// Version is the version of every document that this build writes.
const Version = 1

// Paths inside the pod.
const (
	ShareDir     = "/share"
	SourceDir    = ShareDir + "/source"
	WorkspaceDir = ShareDir + "/workspace"
	EnvFile      = ShareDir + "/.env"
	// PrivateDir holds the runner's binary and scratch files.
	PrivateDir = ShareDir + "/.stackjob"
	Binary     = PrivateDir + "/stackjob"
	// RequestDir is where the run's Secret is mounted. It has the files RequestKey, TokenKey and CAKey. In the
	// fetch container it also has SourceKey.
	RequestDir = "/var/run/secrets/stackjob.io"
	CacheDir   = "/var/cache/stackjob"
	// RunsDir has a directory for each run of the Stack. It is mounted only in the fetch container, and only if the
	// volume at ShareDir outlives the pod.
	RunsDir = "/var/run/stackjob.io/runs"
	// IdentityFile is the ServiceAccount's token for Pulumi Cloud, under spec.oidc.
	IdentityFile = "/var/run/secrets/oidc.stackjob.io/token"
)

// PreviewCacheDirs are the directories under CacheDir that the pod of a preview can read.
var PreviewCacheDirs = []string{"installs", "plugins", "locks", "go-mod", "go-build"}

// Keys of a run's Secret. They hold the packed Request and Source, the token and the certificate authority with which the runner reaches
// the API server, and the backend's URL if that contains credentials.
const (
	RequestKey = "request.json.gz"
	SourceKey  = "source.json.gz"
	TokenKey   = "token"
	CAKey      = "ca.crt"
	BackendKey = "backend"
)

// Environment variables that tell the runner the names of its pod and its node.
const (
	EnvPod  = "STACKJOB_POD"
	EnvNode = "STACKJOB_NODE"
)

// MaxObjectBytes is how much data goes into one ConfigMap or Secret, whose limit is 1 MiB.
const MaxObjectBytes = 1000 << 10

// maxUnpackedBytes bounds what a small compressed document can grow to.
const maxUnpackedBytes = 256 << 20

// Header starts every document.
type Header struct {
	Version int `json:"version"`
}

// Current is the header that this build writes.
var Current = Header{Version: Version}

func (h Header) check() error {
	if h.Version < 1 || h.Version > Version {
		return fmt.Errorf("its format version is %d, and this stackjob reads versions up to %d", h.Version, Version)
	}
	return nil
}

type document interface{ check() error }

// packers lets gzip writers be reused, because each allocates a megabyte of tables.
var packers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Pack encodes a document as compressed JSON.
func Pack[D document](doc D) ([]byte, error) {
	var packed bytes.Buffer
	writer := packers.Get().(*gzip.Writer)
	defer packers.Put(writer)
	writer.Reset(&packed)
	if err := json.NewEncoder(writer).Encode(doc); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return packed.Bytes(), nil
}

// Unpack is the reverse of Pack.
func Unpack[D document](packed []byte) (*D, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return decode[D](io.LimitReader(reader, maxUnpackedBytes))
}

func decode[D document](reader io.Reader) (*D, error) {
	var doc D
	if err := json.NewDecoder(reader).Decode(&doc); err != nil {
		return nil, err
	}
	if err := doc.check(); err != nil {
		return nil, err
	}
	return &doc, nil
}
