package strict

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // the image has no zone database

	"github.com/robfig/cron/v3"
)

// Cron reads a gate's schedule. It is in UTC unless it names a zone, whatever the zone of the machine.
func Cron(text string, now time.Time) (cron.Schedule, error) {
	zoned := strings.TrimSpace(text)
	if !strings.HasPrefix(zoned, "CRON_TZ=") && !strings.HasPrefix(zoned, "TZ=") {
		zoned = "CRON_TZ=UTC " + zoned
	}
	// The parser panics without a space after the zone.
	schedule, err := cron.ParseStandard(zoned + " ")
	if err == nil && schedule.Next(now).IsZero() {
		return nil, fmt.Errorf("%q never comes", text)
	}
	return schedule, err
}
