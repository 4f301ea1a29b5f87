package forge

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// marker is the first line of the operator's comment, an HTML comment that readers do not see.
// The operator finds its comment again by the marker, which also stores the facts that have to survive a restart.
type marker struct {
	// name is spec.forge.name.
	name string
	// plans has the ids of the plans that the comment shows in full. After the merge,
	// it has the plans that were shown at the time of the merge.
	plans []string
	// final says that the comment reports the outcome of the updates after the merge, and will not be edited again.
	final bool
}

func (m marker) String() string {
	return fmt.Sprintf("<!-- stackjob name=%s plans=%s final=%t -->\n", m.name, strings.Join(m.plans, ","), m.final)
}

var markerLine = regexp.MustCompile(`^<!-- stackjob name=(\S+) plans=(\S*) final=(\S+) -->`)

// markerOf parses a comment's marker. It returns the zero value if the comment has no marker.
func markerOf(c comment) marker {
	match := markerLine.FindStringSubmatch(c.body)
	if match == nil {
		return marker{}
	}
	plans := strings.FieldsFunc(match[2], func(r rune) bool { return r == ',' })
	return marker{name: match[1], plans: plans, final: match[3] == "true"}
}

// findComment looks up the operator's comment on a pull request, and stores it in pull.comment unless that is set already. Only
// comments that were written with the operator's credential count, because anyone could fake a marker which says that a plan was shown.
func (s *Syncer) findComment(ctx context.Context, pull *knownPull) error {
	if pull.comment != nil {
		return nil
	}
	own, err := s.api.ownComments(ctx, pull.number)
	if err != nil {
		return err
	}
	pull.comment = &comment{}
	if i := slices.IndexFunc(own, func(c comment) bool { return markerOf(c).name == s.repository.Name }); i >= 0 {
		pull.comment = &own[i]
	}
	return nil
}

// writeComment creates or edits the operator's one comment on a pull request. The caller must have called findComment.
func (p *pass) writeComment(ctx context.Context, pull *knownPull, m marker, text string) error {
	body := m.String() + text
	if strings.TrimSpace(pull.comment.body) == body {
		return nil
	}
	// A plan that is posted after the merge must not count as shown before the merge.
	// So the pull request is read again just before the write, to check that it is still open.
	if pull.stage == pullOpen {
		if err := p.readPull(ctx, pull.number); err != nil {
			return err
		}
		if pull.stage != pullOpen {
			return p.handlePull(ctx, pull.number)
		}
	}
	id, err := p.api.writeComment(ctx, pull.number, comment{id: pull.comment.id, body: body})
	if err != nil {
		// The write may have arrived after all, or someone may have deleted the comment. The next pass looks for it again.
		pull.comment = nil
		return err
	}
	pull.comment = &comment{id: id, body: body}
	return nil
}
