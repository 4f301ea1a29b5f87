package pulumi

import (
	"bytes"
	"io"
	"regexp"
	"sync"

	"github.com/stackjob/stackjob/internal/protocol"
)

// Tail keeps the end of a stream. It is safe for concurrent use.
type Tail struct {
	mu    sync.Mutex
	limit int
	data  []byte
	total int64
}

// NewTail returns a Tail that keeps limit bytes.
func NewTail(limit int) *Tail { return &Tail{limit: limit} }

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.total += int64(len(p))
	t.data = append(t.data, p[max(len(p)-t.limit, 0):]...)
	if len(t.data) > 2*t.limit {
		t.data = append(t.data[:0], t.data[len(t.data)-t.limit:]...)
	}
	return len(p), nil
}

// String returns what is kept. If that is not all, it starts with a whole line where there is one.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := t.data[max(len(t.data)-t.limit, 0):]
	if end := bytes.IndexByte(kept, '\n'); t.total > int64(t.limit) && end+1 < len(kept) {
		kept = kept[end+1:]
	}
	return string(kept)
}

// Cut reports whether the start of the stream is lost.
func (t *Tail) Cut() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total > int64(t.limit)
}

// clipper passes JSON through with each string cut to a length, so that decoding a state or an
// event takes little memory however large its properties are.
type clipper struct {
	source io.Reader
	limit  int

	inString bool
	length   int
	// escape counts the bytes of an escape sequence that are still to come; -1 after its backslash.
	escape   int
	skipping bool
	in, out  []byte
	pending  []byte
}

// maxString is more than fits into any object that the runner writes.
const maxString = protocol.MaxObjectBytes + 1

func clipStrings(source io.Reader, limit int) io.Reader {
	return &clipper{source: source, limit: limit, in: make([]byte, 64<<10)}
}

func (c *clipper) Read(p []byte) (int, error) {
	for len(c.pending) == 0 {
		n, err := c.source.Read(c.in)
		c.out = c.out[:0]
		for _, b := range c.in[:n] {
			c.take(b)
		}
		if c.pending = c.out; len(c.pending) == 0 && err != nil {
			return 0, err
		}
	}
	n := copy(p, c.pending)
	c.pending = c.pending[n:]
	return n, nil
}

func (c *clipper) take(b byte) {
	const continuation = 0b10 // the top bits of a byte inside a UTF-8 sequence
	switch {
	case b == '\n': // no string spans lines, so a line that was cut short does not spoil the next
		c.inString, c.skipping, c.escape = false, false, 0
	case !c.inString:
		c.inString, c.length = b == '"', 0
	case c.escape < 0 && b == 'u':
		c.escape = 4
	case c.escape != 0:
		c.escape = max(c.escape-1, 0)
	case b == '"':
		c.inString, c.skipping = false, false
	default:
		if c.length >= c.limit && !c.skipping && b>>6 != continuation {
			c.skipping, c.out = true, append(c.out, protocol.CutMark...)
		}
		if b == '\\' {
			c.escape = -1
		}
	}
	if !c.skipping {
		c.length++
		c.out = append(c.out, b)
	}
}

var permalink = regexp.MustCompile(`(?m)^(?:View Live|View in Browser[^:]*|Permalink): (https?://\S+)\n`)

// linkFinder looks for the update's address in Pulumi Cloud, which the CLI prints first.
type linkFinder struct {
	head  []byte
	found string
}

func (f *linkFinder) Write(p []byte) (int, error) {
	if room := 4<<10 - len(f.head); room > 0 && f.found == "" {
		f.head = append(f.head, p[:min(len(p), room)]...)
		if match := permalink.FindSubmatch(f.head); match != nil {
			f.found = string(match[1])
		}
	}
	return len(p), nil
}
