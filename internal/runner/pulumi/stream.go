package pulumi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
)

// The functions in this file read JSON piece by piece, because a state can be larger than the runner's memory.

// decode runs a command, and passes its output to the function read while the command is still running.
func (c *CLI) decode(ctx context.Context, read func(*json.Decoder) error, args ...string) error {
	reader, writer := io.Pipe()
	decoded := make(chan error)
	go func() {
		err := read(json.NewDecoder(clipStrings(reader, maxString)))
		_, _ = io.Copy(io.Discard, reader) // If the rest were left unread, the command would block on the pipe.
		decoded <- err
	}()
	err := c.run(ctx, call{stop: kill, stdout: writer, quiet: true}, args...)
	_ = writer.Close() // Closing an io.Pipe never fails.
	unreadable := <-decoded
	if err == nil && unreadable != nil {
		return fmt.Errorf("the output of pulumi %s %s cannot be read: %w", args[0], args[1], unreadable)
	}
	return err
}

// eachMember calls read with the name of each member of an object. read must consume the member's value.
func eachMember(decoder *json.Decoder, read func(name string) error) error {
	return within(decoder, '{', func() error {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string) // The name of a member is always a string.
		return read(name)
	})
}

func eachElement[T Resource | PendingOperation](decoder *json.Decoder, each func(*T)) error {
	return within(decoder, '[', func() error {
		var element T
		err := decoder.Decode(&element)
		each(&element)
		return err
	})
}

// within enters an object or an array, and calls next until its end. It treats null as empty.
func within(decoder *json.Decoder, opening json.Delim, next func() error) error {
	token, err := decoder.Token()
	if err != nil || token == nil {
		return err
	}
	if token != opening {
		return fmt.Errorf("expected %v", opening)
	}
	for decoder.More() {
		if err := next(); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

func skip(decoder *json.Decoder) error { return decoder.Decode(new(json.RawMessage)) }
