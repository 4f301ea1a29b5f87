package forge

import "time"

// Age makes the Syncer believe that it first saw the head of each pull request this much earlier.
func (s *Syncer) Age(by time.Duration) {
	for _, pull := range s.pulls {
		pull.headSeen = pull.headSeen.Add(-by)
	}
}
