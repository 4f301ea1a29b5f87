package git

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ValidatePaths checks the patterns of Query.Paths. Its error is an ErrInvalid.
func ValidatePaths(patterns []string) error {
	for _, pattern := range patterns {
		switch trimmed := strings.TrimSpace(pattern); {
		case trimmed == "":
			return failf(ErrInvalid, `a path is empty: remove it, or write "**" for every file`)
		case strings.HasPrefix(trimmed, "!"):
			return failf(ErrInvalid, "path %q is an exclusion, which is not supported: list what to include", pattern)
		case slices.Contains(strings.Split(trimmed, "/"), ".."):
			return failf(ErrInvalid, `path %q holds "..": write it from the root of the repository`, pattern)
		case !doublestar.ValidatePattern(cleanPattern(pattern)):
			return failf(ErrInvalid, "path %q is not a glob: check its brackets, braces and backslashes", pattern)
		}
	}
	return nil
}

func cleanPattern(pattern string) string {
	if cleaned := path.Clean("/" + strings.TrimSpace(pattern)); cleaned != "/" {
		return cleaned[1:]
	}
	return "**"
}

// change is a path that differs between two commits.
type change struct {
	path      string
	submodule bool
}

// touches reports whether a change matches one of the patterns, which must be valid, or lies below a match.
func touches(changes []change, patterns []string) bool {
	for _, pattern := range patterns {
		pattern = cleanPattern(pattern)
		below := pattern + "/**"
		for _, c := range changes {
			if doublestar.MatchUnvalidated(pattern, c.path) || doublestar.MatchUnvalidated(below, c.path) ||
				c.submodule && mayReachInto(pattern, c.path) {
				return true
			}
		}
	}
	return false
}

// mayReachInto reports whether the pattern could match a file in a submodule. A diff shows only that the
// submodule moved, and a needless run is better than a missed one.
func mayReachInto(pattern, submodule string) bool {
	base, glob := doublestar.SplitPattern(pattern)
	spansDirectories := strings.Contains(glob, "/") || strings.Contains(glob, "**")
	return within(base, submodule) || spansDirectories && within(submodule, base)
}

func within(name, dir string) bool {
	return dir == "." || strings.HasPrefix(name+"/", dir+"/")
}
