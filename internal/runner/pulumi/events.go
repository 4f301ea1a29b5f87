package pulumi

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// maxEventBytes is the longest event that is read, once its strings are clipped.
const maxEventBytes = 16 << 20

// event is what the runner needs of apitype.EngineEvent, whose properties would be decoded in full.
type event struct {
	Prelude    *struct{}   `json:"preludeEvent"`
	Diagnostic *diagnostic `json:"diagnosticEvent"`
	Started    *stepEvent  `json:"resourcePreEvent"`
	Done       *stepEvent  `json:"resOutputsEvent"`
	Failed     *stepEvent  `json:"resOpFailedEvent"`
	Summary    *struct {
		Changes map[string]int32 `json:"resourceChanges"`
	} `json:"summaryEvent"`
}

type diagnostic struct {
	URN      string `json:"urn"`
	Message  string `json:"message"`
	Severity string `json:"severity"`
}

type stepEvent struct {
	Planning bool `json:"planning"`
	Metadata struct {
		Op           string              `json:"op"`
		URN          string              `json:"urn"`
		Type         string              `json:"type"`
		Diffs        []string            `json:"diffs"`
		DetailedDiff map[string]struct{} `json:"detailedDiff"`
		Old          *Resource           `json:"old"`
		New          *Resource           `json:"new"`
	} `json:"metadata"`
}

// eventPipe carries the CLI's event log. A file would grow with everything that the program prints.
type eventPipe struct {
	path string
	file *os.File
	done chan struct{}
}

// endOfEvents is written by the runner itself. The CLI opens the pipe once for a preview and
// again for the update, so its closing says nothing.
const endOfEvents = "end\n"

func listen(dir string, report *Report) (*eventPipe, error) {
	pipe := &eventPipe{path: filepath.Join(dir, "events"), done: make(chan struct{})}
	if err := syscall.Mkfifo(pipe.path, 0o600); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, fmt.Errorf("making a pipe for Pulumi's events: %w", err)
	}
	var err error
	if pipe.file, err = os.OpenFile(pipe.path, os.O_RDWR, 0); err != nil {
		return nil, err
	}
	go func() {
		defer close(pipe.done)
		readEvents(pipe.file, report)
	}()
	return pipe, nil
}

func (p *eventPipe) finish() {
	if _, err := p.file.WriteString("\n" + endOfEvents); err == nil {
		<-p.done
	}
	_ = p.file.Close() // nothing of value is left in it
	<-p.done
}

func readEvents(source io.Reader, report *Report) {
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
		var e event
		if json.Unmarshal(line, &e) == nil {
			report.take(&e)
		} else if len(bytes.TrimSpace(line)) > 0 {
			report.Incomplete = true
		}
		if line = line[:0]; err != nil {
			return
		}
	}
}
