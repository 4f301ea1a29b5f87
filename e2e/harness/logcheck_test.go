package harness

import (
	"regexp"
	"testing"
)

func TestWhichLogLinesFailATest(t *testing.T) {
	allowed := []*regexp.Regexp{regexp.MustCompile("over quota")}
	for text, fails := range map[string]bool{
		`{"level":"error","msg":"Reconciler error"}`:        true,
		`{"level":"error","msg":"the cloud is over quota"}`: false,
		`{"level":"info","msg":"error"}`:                    false,
		`panic: assignment to entry in nil map`:             true,
		`E0102 15:04:05.000000 1 reflector.go:1] forbidden`: true,
		`I0102 15:04:05.000000 1 reflector.go:1] listing`:   false,
	} {
		line, ok := parseLogLine("pod", "2026-01-02T15:04:05.123456789Z "+text+"\n")
		if err := unexpected([]LogLine{line}, allowed); !ok || (err != nil) != fails {
			t.Errorf("%s: parsed=%t, got %v, want fails=%t", text, ok, err, fails)
		}
	}
}
