package pulumi

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
)

// maxEventBytes is the longest line that is read, after its strings have been clipped. The rest of a longer line is dropped.
const maxEventBytes = 16 << 20

// endOfEvents is a line that the runner itself writes into the pipe once the CLI has exited. The reader cannot just wait
// for the CLI to close the pipe, because the CLI opens it once for a preview and again for the update.
const endOfEvents = "end\n"

// listen makes a named pipe for the CLI to log to, and passes each line to take.
// It uses a pipe because a file would grow with everything that the program prints.
// The caller must call finish after the CLI has exited, and finish returns when all lines have been taken.
func listen(path string, take func(line []byte)) (finish func(), err error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, fmt.Errorf("making a pipe for Pulumi's events: %w", err)
	}
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	var reading sync.WaitGroup
	reading.Go(func() { readLines(pipe, take) })
	return func() {
		if _, err := pipe.WriteString("\n" + endOfEvents); err == nil {
			reading.Wait()
		}
		_ = pipe.Close() // Every line has been read, or the pipe is broken anyway.
		reading.Wait()
	}, nil
}

func readLines(source io.Reader, take func(line []byte)) {
	reader := bufio.NewReaderSize(clipStrings(source, maxString), 64<<10)
	var line []byte
	for {
		part, err := reader.ReadSlice('\n')
		if len(line) < maxEventBytes {
			line = append(line, part...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if string(line) == endOfEvents {
			return
		}
		take(line)
		if err != nil {
			return
		}
		line = line[:0]
	}
}
