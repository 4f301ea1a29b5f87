package notices

// upgradeOutcomeDigest keeps an outcome that an earlier release has announced from being announced again. This release makes a different
// digest of the same configuration, so the outcome would otherwise look new.
func (l *list) upgradeOutcomeDigest(news News) {
	if news.FormerConfigDigest == "" {
		return
	}
	if l.Outcome == digestOf(news.Outcome, l.outcomeSubject(news, news.FormerConfigDigest)) {
		l.Outcome = digestOf(news.Outcome, l.outcomeSubject(news, news.Seen.ConfigDigest))
	}
}
