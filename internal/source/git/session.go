package git

import (
	"context"
	"io"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
)

// maxListingBytes caps a ref listing, which is held in memory. It is enough for over half a million refs.
const maxListingBytes = 64 << 20

// session is one conversation with git-upload-pack: a ref listing, then at most one pack.
type session interface {
	// list must be called first. An empty repository is an empty listing.
	list(ctx context.Context) (*packp.AdvRefs, error)
	upload(ctx context.Context, req *packp.UploadPackRequest) (*packp.UploadPackResponse, error)
	// end tells the server that nothing more is wanted.
	end()
	// explain turns an error of the other methods, or of reading the pack, into one that is fit to show.
	explain(ctx context.Context, err error) error
}

// converse lists the endpoint's refs and hands them to then, while the session is still open.
func (e endpoint) converse(ctx context.Context, then func(context.Context, session, *packp.AdvRefs) error) error {
	// Sessions hold their connections for as long as the context lasts.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	open := openHTTP
	if e.isSSH() {
		open = openSSH
	}
	s, err := open(ctx, e)
	if err != nil {
		return err
	}
	defer s.end()
	refs, err := s.list(ctx)
	if err == nil {
		err = then(ctx, s, refs)
	}
	if err != nil {
		return s.explain(ctx, err)
	}
	return nil
}

// capped fails once more than left bytes are read. io.LimitReader would pass for a clean end of input.
type capped struct {
	io.ReadCloser
	left int64
}

func (c *capped) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	if c.left -= int64(n); c.left < 0 {
		return 0, failf(nil, "the server's answer is too large")
	}
	return n, err
}
