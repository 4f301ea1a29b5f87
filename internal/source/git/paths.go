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
			return invalidf(`a path is empty: remove it, or write "**" for every file`)
		case strings.HasPrefix(trimmed, "!"):
			return invalidf("path %q is an exclusion, which is not supported: list what to include", pattern)
		case slices.Contains(strings.Split(trimmed, "/"), ".."):
			return invalidf(`path %q holds "..": write it from the root of the repository`, pattern)
		case !doublestar.ValidatePattern(cleanPattern(pattern)):
			return invalidf("path %q is not a glob: check its brackets, braces and backslashes", pattern)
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

// Touches reports whether a change to any of the files matters to a Stack with these path patterns.
// If there are no patterns, or they are invalid, every change matters.
func Touches(files, patterns []string) bool {
	if len(patterns) == 0 || ValidatePaths(patterns) != nil {
		return true
	}
	changes := make([]change, len(files))
	for i, file := range files {
		// A list of names does not say which of them are submodules. But if lib is listed as a changed file, and a pattern is lib/aws,
		// then lib must be a submodule.
		isSubmodule := slices.ContainsFunc(patterns, func(pattern string) bool { return within(cleanPattern(pattern), file) })
		changes[i] = change{path: file, submodule: isSubmodule}
	}
	return touches(changes, patterns)
}

// touches reports whether a changed path matches a pattern, or is inside a directory that matches. The patterns must be valid.
func touches(changes []change, patterns []string) bool {
	for _, pattern := range patterns {
		pattern = cleanPattern(pattern)
		below := pattern + "/**"
		for _, c := range changes {
			if doublestar.MatchUnvalidated(pattern, c.path) || doublestar.MatchUnvalidated(below, c.path) ||
				(c.submodule && mayMatchInside(pattern, c.path)) {
				return true
			}
		}
	}
	return false
}

// mayMatchInside reports whether the pattern could match a file in a submodule. A diff shows only that the
// submodule moved, and a needless run is better than a missed one.
func mayMatchInside(pattern, submodule string) bool {
	base, glob := doublestar.SplitPattern(pattern)
	spansDirectories := strings.Contains(glob, "/") || strings.Contains(glob, "**")
	return within(base, submodule) || (spansDirectories && within(submodule, base))
}

func within(name, dir string) bool {
	return dir == "." || strings.HasPrefix(name+"/", dir+"/")
}
