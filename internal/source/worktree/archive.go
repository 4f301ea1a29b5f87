package worktree

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const (
	// MaxPackedBytes limits the archive. It travels in the same Secret as the run's configuration, and a Secret holds 1 MiB.
	MaxPackedBytes = 750 << 10
	// MaxBytes limits the files before compression, so that a tree which is far too large is refused without being read.
	MaxBytes = 32 << 20

	// typeDeleted is the type of an entry that stands for a deleted file. The file system overlayfs uses a device for that too.
	typeDeleted = tar.TypeChar
)

// TooLargeError says that the files do not fit into an archive.
type TooLargeError struct {
	// Files are all the files that were to be sent, the largest first.
	Files []File
}

func (e *TooLargeError) Error() string {
	const named = 5
	text := fmt.Sprintf("the files to send take %s, and the limit is %s, or %s once compressed. Of %d in all, the largest are:",
		DescribeSize(totalSize(e.Files)), DescribeSize(MaxBytes), DescribeSize(MaxPackedBytes), len(e.Files))
	for _, file := range e.Files[:min(len(e.Files), named)] {
		text += fmt.Sprintf("\n  %10s  %q", DescribeSize(file.Size), file.Path)
	}
	return text
}

// DescribeSize words a number of bytes for a person.
func DescribeSize(size int64) string {
	switch {
	case size >= 10<<20:
		return fmt.Sprintf("%d MiB", size>>20)
	case size >= 10<<10:
		return fmt.Sprintf("%d KiB", size>>10)
	}
	return fmt.Sprintf("%d bytes", size)
}

func totalSize(files []File) (total int64) {
	for _, file := range files {
		total += file.Size
	}
	return total
}

func tooLarge(files []File) error {
	largestFirst := func(a, b File) int { return cmp.Compare(b.Size, a.Size) }
	return &TooLargeError{Files: slices.SortedStableFunc(slices.Values(files), largestFirst)}
}

// Pack returns the changes as a gzipped tar archive, or a TooLargeError.
func (c *Changes) Pack() ([]byte, error) {
	if totalSize(c.Files) > MaxBytes {
		return nil, tooLarge(c.Files)
	}
	var packed limitedBuffer
	err := c.write(&packed)
	if errors.Is(err, errFull) {
		return nil, tooLarge(c.Files)
	}
	return packed.content.Bytes(), err
}

// write puts the deletions first, because a new file may take the place of a deleted directory, and the reverse.
func (c *Changes) write(to io.Writer) error {
	compressor := gzip.NewWriter(to)
	archive := tar.NewWriter(compressor)
	for _, path := range c.Deleted {
		if err := archive.WriteHeader(&tar.Header{Typeflag: typeDeleted, Name: path}); err != nil {
			return err
		}
	}
	for _, file := range c.Files {
		if err := writeEntry(archive, filepath.Join(c.Root, file.Path), file); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return compressor.Close()
}

func writeEntry(archive *tar.Writer, onDisk string, file File) error {
	if file.Mode&fs.ModeSymlink != 0 {
		target, err := os.Readlink(onDisk)
		if err != nil {
			return err
		}
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: file.Path, Linkname: target})
	}
	content, err := os.ReadFile(onDisk)
	if err != nil {
		return err
	}
	header := &tar.Header{Typeflag: tar.TypeReg, Name: file.Path, Size: int64(len(content)), Mode: int64(gitPermissions(file.Mode))}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = archive.Write(content)
	return err
}

// gitPermissions keeps as much of a mode as git does, which is whether the owner may execute the file.
func gitPermissions(mode fs.FileMode) fs.FileMode {
	if mode&0o100 != 0 {
		return 0o755
	}
	return 0o644
}

var errFull = errors.New("the archive is full")

// limitedBuffer refuses to grow beyond MaxPackedBytes, which ends the packing early.
type limitedBuffer struct{ content bytes.Buffer }

func (b *limitedBuffer) Write(data []byte) (int, error) {
	if b.content.Len()+len(data) > MaxPackedBytes {
		return 0, errFull
	}
	return b.content.Write(data)
}
