package depcache

import (
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// Installed packages are kept as an archive, and each run unpacks a copy of its own. A link to a shared directory would not do,
// because a program may write into its packages, and Node.js resolves imports from the real path behind a link.
// The format is zip without compression: one large file suits a network volume, and zip has checksums and can be read in parallel.

// pack writes directories to an archive, under their absolute paths, which are the same in every pod. It renames the archive into place,
// so that no run ever sees half of it.
func pack(ctx context.Context, dirs []string, archive string) error {
	file, err := os.Create(archive + ".partial")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) // After a success the file has been renamed, and this does nothing.

	buffer := bufio.NewWriterSize(file, 1<<20)
	writer := zip.NewWriter(buffer)
	err = packDirs(ctx, writer, dirs)
	if err := errors.Join(err, writer.Close(), buffer.Flush(), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), archive)
}

func packDirs(ctx context.Context, writer *zip.Writer, dirs []string) error {
	for _, dir := range dirs {
		err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			return packEntry(writer, path)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func packEntry(writer *zip.Writer, path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	header := &zip.FileHeader{Name: strings.TrimPrefix(path, "/"), Method: zip.Store, Modified: info.ModTime()}
	header.SetMode(info.Mode())
	content, err := writer.CreateHeader(header)
	if err != nil || info.IsDir() {
		return err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(content, file)
		return err
	}

	// In a zip archive, the content of a symbolic link is the path that it points to.
	link, err := os.Readlink(path)
	if err != nil {
		return err
	}
	_, err = io.WriteString(content, link)
	return err
}

// unpack puts the entries of an archive back where they were. It replaces no file.
func unpack(ctx context.Context, archive string) error {
	reader, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer reader.Close()

	// The directories come first, so that the files and links can then be written in any order.
	var entries []*zip.File
	for _, entry := range reader.File {
		if !entry.Mode().IsDir() {
			entries = append(entries, entry)
			continue
		}
		if err := os.MkdirAll(filepath.Join("/", entry.Name), 0o777); err != nil {
			return err
		}
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	// Each worker takes neighbouring entries, so that it reads the archive in order and seldom shares a directory with another worker.
	for neighbours := range slices.Chunk(entries, 256) {
		group.Go(func() error { return unpackEntries(ctx, neighbours) })
	}
	return group.Wait()
}

func unpackEntries(ctx context.Context, entries []*zip.File) error {
	for _, entry := range entries {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err := unpackEntry(entry, filepath.Join("/", entry.Name)); err != nil {
			return fmt.Errorf("%s: %w", entry.Name, err)
		}
	}
	return nil
}

func unpackEntry(entry *zip.File, path string) error {
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if entry.Mode().IsRegular() {
		// Python compiles a file again unless it has the time that it had when it was last compiled.
		return errors.Join(createFile(path, entry.Mode(), content), os.Chtimes(path, time.Time{}, entry.Modified))
	}
	link, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	return os.Symlink(string(link), path)
}
