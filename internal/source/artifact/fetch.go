// Package artifact downloads, verifies and unpacks the tarballs that Flux's source-controller serves.
package artifact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
)

// Fetch wraps these errors. Fetching the same artifact again would fail in the same way.
var (
	// ErrTooLarge means that the download or its unpacked files exceed the limit.
	ErrTooLarge = errors.New("artifact is too large")
	// ErrUnsafe means that the archive has an entry that leads out of the directory, or is a hard link or a special file.
	ErrUnsafe = errors.New("artifact is unsafe")
)

// hostOverride is a variable that replaces the host in an artifact's URL, for example with a port-forward.
// Flux's own controllers read the same variable.
const hostOverride = "SOURCE_CONTROLLER_LOCALHOST"

// Fetch unpacks the gzipped tarball at rawURL into dir, which it creates if need be. Nothing is unpacked until the
// digest and every entry have been checked. Symbolic links are skipped, as Flux skips them.
//
// The digest is "<algorithm>:<hex>" with sha256, sha384, sha512, blake3 or sha1, or bare hex of SHA-256 or SHA-1.
// maxBytes caps both the download and the sum of the unpacked files; a negative value means no cap.
func Fetch(ctx context.Context, rawURL, digest, dir string, maxBytes int64) error {
	source, err := url.Parse(rawURL)
	if err != nil || source.Host == "" || source.Scheme != "http" && source.Scheme != "https" {
		return errors.New("the artifact's URL is not an http or https URL: check the source's status.artifact")
	}
	source.Host = cmp.Or(os.Getenv(hostOverride), source.Host)
	if maxBytes < 0 {
		maxBytes = math.MaxInt64
	}
	if err := fetch(ctx, source, digest, dir, maxBytes); err != nil {
		// The message leaves out the URL's user and query, which may hold credentials.
		return fmt.Errorf("fetching %s://%s%s: %w", source.Scheme, source.Host, source.Path, err)
	}
	return nil
}

func fetch(ctx context.Context, source *url.URL, rawDigest, dir string, maxBytes int64) (err error) {
	want, err := parseDigest(rawDigest)
	if err != nil {
		return err
	}
	archive, err := scratchFile(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, archive.Close()) }()

	size, err := download(ctx, source, archive, maxBytes)
	if err != nil {
		return err
	}
	if err := want.verify(contents(archive, size)); err != nil {
		return err
	}
	if err := inspect(ctx, contents(archive, size), maxBytes); err != nil {
		return err
	}
	return unpack(contents(archive, size), dir)
}

// scratchFile opens a temporary file and unlinks it at once, so that it does not show among the unpacked files.
// The file is in dir because that may be the only place in the pod that can be written.
func scratchFile(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, ".artifact")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
