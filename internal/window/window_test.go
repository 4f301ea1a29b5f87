package window_test

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/window"
)

func TestWindow(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "window")
}

func windows(text string) (list []v1.Window) {
	GinkgoHelper()
	Expect(yaml.UnmarshalStrict([]byte("["+text+"]"), &list)).To(Succeed())
	return list
}

const (
	officeHours = `{kind: Allow, schedule: "0 9 * * MON-FRI", duration: 8h, timeZone: Europe/Berlin}`
	smallHours  = `{kind: Allow, schedule: "30 2 * * *", duration: 10m, timeZone: Europe/Berlin}`
	holidays    = `{kind: Deny, from: 2026-12-20, until: "2027-01-04 12:00", timeZone: Europe/Berlin}`
)

var _ = DescribeTable("A run may start", func(text, now, want string) {
	calendar, problem := window.Parse(windows(text))
	Expect(problem).NotTo(HaveOccurred())
	at, err := time.Parse("2006-01-02 15:04", now)
	Expect(err).NotTo(HaveOccurred())
	got := "never"
	if at, found := calendar.Opens(at); found {
		got = at.UTC().Format("2006-01-02 15:04")
	}
	Expect(got).To(Equal(want))
},
	Entry("at once without windows", "", "2026-03-02 03:00", "2026-03-02 03:00"),
	Entry("in the first minute of a window", officeHours, "2026-03-02 08:00", "2026-03-02 08:00"),
	Entry("in its last", officeHours, "2026-03-02 15:59", "2026-03-02 15:59"),
	Entry("not at its end", officeHours, "2026-03-02 16:00", "2026-03-03 08:00"),
	Entry("an hour earlier once it is summer time", officeHours, "2026-03-27 16:00", "2026-03-30 07:00"),
	Entry("an hour later once it is over", officeHours, "2026-10-23 16:00", "2026-10-26 08:00"),
	Entry("on the night that lacks the hour", smallHours, "2026-03-28 12:00", "2026-03-29 01:30"),
	Entry("on the night that has it twice", smallHours, "2026-10-24 12:00", "2026-10-25 00:30"),
	Entry("in the sooner of two", officeHours+","+smallHours, "2026-03-02 16:00", "2026-03-03 01:30"),
	Entry("on either of a date and a weekday, as in a crontab", `{kind: Allow, schedule: "0 0 15 * FRI", duration: 1h}`, "2026-03-02 00:00", "2026-03-06 00:00"),
	Entry("after a freeze, which wins", officeHours+","+holidays, "2026-12-21 10:00", "2027-01-04 11:00"),
	Entry("before one", holidays, "2026-12-19 22:59", "2026-12-19 22:59"),
	Entry("after a weekend that is denied", `{kind: Deny, schedule: "0 15 * * FRI", duration: 65h}`, "2026-03-08 10:00", "2026-03-09 08:00"),
	Entry("never after the only window", `{kind: Allow, from: 2026-01-01, until: "2026-01-02T00:00:00Z"}`, "2026-03-02 00:00", "never"),
	Entry("never if all of it is denied", officeHours+`, {kind: Deny, schedule: "0 0 * * *", duration: 24h}`, "2026-03-02 00:00", "never"),
)

var _ = DescribeTable("A window is refused", func(text, cause string) {
	_, problem := window.Parse(windows(officeHours + ", {kind: Deny, " + text + "}"))
	Expect(problem).To(MatchError(And(HavePrefix("spec.windows[1]"), ContainSubstring(cause))))
},
	Entry("with seconds", `schedule: "0 0 9 * * *", duration: 1h`, "5 fields"),
	Entry("with an hour too many", `schedule: "0 25 * * *", duration: 1h`, "maximum (23)"),
	Entry("on a day that never comes", `schedule: "0 0 30 2 *", duration: 1h`, "no such day"),
	Entry("with a zone in its schedule", `schedule: "TZ=UTC 0 9 * * *", duration: 1h`, "timeZone"),
	Entry("without a duration", `schedule: "0 9 * * *"`, "duration"),
	Entry("in an unknown zone", `schedule: "0 9 * * *", duration: 1h, timeZone: Berlin`, "Europe/Berlin"),
	Entry("in the operator's zone", `schedule: "0 9 * * *", duration: 1h, timeZone: Local`, "Europe/Berlin"),
	Entry("that is both", `schedule: "0 9 * * *", duration: 1h, from: 2026-01-01`, "either"),
	Entry("without an end", `from: 2026-01-01`, "until"),
	Entry("that ends first", `from: 2026-01-02, until: 2026-01-01`, "later than"),
)
