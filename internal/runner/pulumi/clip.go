package pulumi

import (
	"bytes"
	"io"
	"unicode/utf8"

	"github.com/stackjob/stackjob/internal/protocol"
)

// clipper is a reader of JSON that cuts each string to a limit, so that decoding a state or an event
// takes little memory however large its properties are.
type clipper struct {
	source io.Reader
	limit  int

	inString bool
	// length is how many bytes of the current string have been passed on.
	length int
	// escape counts the bytes of an escape sequence that are still to come. It is -1 right after the backslash.
	escape int
	// skipping says that the rest of the current string is being dropped.
	skipping bool
	in       []byte
	out      bytes.Buffer
}

// maxString is the length to which strings are cut. It is one byte more than a ConfigMap or a Secret can hold,
// so a string that was cut is never published as if it were whole.
const maxString = protocol.MaxObjectBytes + 1

func clipStrings(source io.Reader, limit int) io.Reader {
	return &clipper{source: source, limit: limit, in: make([]byte, 64<<10)}
}

func (c *clipper) Read(p []byte) (int, error) {
	for c.out.Len() == 0 {
		n, err := c.source.Read(c.in)
		for _, b := range c.in[:n] {
			c.take(b)
		}
		if c.out.Len() == 0 && err != nil {
			return 0, err
		}
	}
	return c.out.Read(p)
}

func (c *clipper) take(b byte) {
	switch {
	case b == '\n':
		// A JSON string never spans lines. Starting afresh here keeps a broken line of a log from spoiling the next line.
		c.inString = false
		c.skipping = false
		c.escape = 0
	case !c.inString:
		c.inString, c.length = b == '"', 0
	case c.escape < 0 && b == 'u':
		c.escape = 4
	case c.escape != 0:
		c.escape = max(c.escape-1, 0)
	case b == '"':
		c.inString, c.skipping = false, false
	default:
		if c.length >= c.limit && !c.skipping && utf8.RuneStart(b) {
			c.skipping = true
			c.out.WriteString(protocol.CutMark)
		}
		if b == '\\' {
			c.escape = -1
		}
	}
	if !c.skipping {
		c.length++
		c.out.WriteByte(b)
	}
}
