package artifact

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	fluxtar "github.com/fluxcd/pkg/tar"
)

const sizeAdvice = "raise the limit, or leave files out with the source's ignore rules"

func contents(archive io.ReaderAt, size int64) io.Reader {
	return bufio.NewReader(io.NewSectionReader(archive, 0, size))
}

// inspect checks the archive's entries and their total size before anything is unpacked. Flux's extractor makes the same checks,
// but only after it has written the earlier files, and with errors that cannot be told from a temporary failure.
func inspect(ctx context.Context, archive io.Reader, maxBytes int64) error {
	inflated, err := gzip.NewReader(archive)
	if err != nil {
		return fmt.Errorf("it is not a gzipped tarball: %w", err)
	}
	entries := tar.NewReader(inflated)
	for left := maxBytes; ctx.Err() == nil; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("it is not a sound tarball: %w", err)
		}
		if err := checkEntry(entry); err != nil {
			return err
		}
		left -= max(entry.Size, 0)
		if left < 0 {
			return fmt.Errorf("%w: it unpacks to more than %d bytes; %s", ErrTooLarge, maxBytes, sizeAdvice)
		}
	}
	return ctx.Err()
}

func checkEntry(entry *tar.Header) error {
	switch entry.Typeflag {
	case tar.TypeXGlobalHeader:
		return nil
	case tar.TypeReg, tar.TypeDir, tar.TypeSymlink:
	default:
		return fmt.Errorf("%w: %q is a hard link or a special file", ErrUnsafe, entry.Name)
	}
	if !filepath.IsLocal(entry.Name) || strings.Contains(entry.Name, "../") || strings.Contains(entry.Name, `\`) {
		return fmt.Errorf("%w: %q could lead out of the directory", ErrUnsafe, entry.Name)
	}
	return nil
}

func unpack(archive io.Reader, dir string) error {
	// Flux's extractor refuses a directory that is a symbolic link, or a relative path such as ../src.
	// So it is given the real, absolute path.
	dir, err := filepath.EvalSymlinks(dir)
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return err
	}
	return fluxtar.Untar(archive, dir,
		fluxtar.WithMaxUntarSize(fluxtar.UnlimitedUntarSize), fluxtar.WithSkipSymlinks(), fluxtar.WithFilter(isMetadata))
}

// isMetadata spots the header that `git archive` writes, which would otherwise be unpacked as a file.
func isMetadata(_ string, info fs.FileInfo) bool {
	header, ok := info.Sys().(*tar.Header)
	return ok && header.Typeflag == tar.TypeXGlobalHeader
}
