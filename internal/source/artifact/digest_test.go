package artifact

import (
	"strings"
	"testing"
)

func FuzzParseDigest(f *testing.F) {
	for _, seed := range []string{
		"", ":", "md5:00", strings.Repeat("a", 40), strings.Repeat("B", 64),
		"blake3:" + strings.Repeat("0", 64), "sha512:" + strings.Repeat("f", 128),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		d, err := parseDigest(raw)
		if err != nil {
			return
		}
		if again, err := parseDigest(d.String()); err != nil || again.String() != d.String() {
			t.Errorf("%q parsed as %s, which reads back as %s, %v", raw, d, again, err)
		}
	})
}
