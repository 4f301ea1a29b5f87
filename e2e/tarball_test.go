package e2e_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
)

// serveTarball offers a tar.gz of one file for download, and returns its digest.
func (w *world) serveTarball(path, file, content string) string {
	GinkgoHelper()
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	must(archive.AddFS(fstest.MapFS{file: {Data: []byte(content), Mode: 0o755}}))
	must(archive.Close())
	must(zipped.Close())
	must(w.Testbed.Downloads().Write(w.ctx, path, packed.Bytes()))
	return fmt.Sprintf("sha256:%x", sha256.Sum256(packed.Bytes()))
}
