package routine

import (
	"errors"
	"regexp"
	"strconv"
	"time"

	"github.com/steward/steward/internal/yamldoc"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/scheduler"
)

func (p *parser) schedule(v yamldoc.Value) {
	if object(v) == nil {
		return
	}
	s, w := &p.Schedule, &p.Schedule.When
	switch s.Kind = v.Require("kind").OneOf("cron", "interval", "calendar", "manual", "event"); s.Kind {
	case "cron":
		v.Only("kind", "cron", "timezone", "jitter_seconds", "catchup")
		w.Cron, w.Zone = text(v.Require("cron")), text(v.Get("timezone"))
		s.CatchUp = scheduler.CatchUp(v.Get("catchup").OneOf("skip", "one", "all"))
		if len(w.Cron) > 0 && w.Cron[0] == '@' {
			p.warn(v.Get("cron"), "a macro works here, but other runtimes want five fields")
		}
	case "interval":
		v.Only("kind", "every", "from", "jitter_seconds")
		w.Every = interval(v.Require("every"))
		if from := text(v.Get("from")); from != "" {
			var err error
			if w.From, err = time.Parse(time.RFC3339, from); err != nil {
				v.Get("from").Problem("must be an RFC 3339 time, such as 2026-01-31T09:00:00Z")
			}
		}
	case "calendar":
		v.Only("kind", "rrule", "timezone")
		w.RRule, w.Zone = text(v.Require("rrule")), text(v.Get("timezone"))
	case "manual":
		v.Only("kind")
		w.OnDemand = true
	case "event":
		v.Only("kind", "on", "filter")
		w.OnDemand, s.On, s.Filter = true, text(v.Require("on")), object(v.Get("filter"))
		if s.On != "" && !plainName(s.On) {
			v.Get("on").Merge(invalid.Field("", "must be one line of at most %d bytes", maxNameBytes))
		}
	}
	w.Jitter = time.Duration(number(v.Get("jitter_seconds"), 0, 3600, 0)) * time.Second

	if w.Cron != "" || w.RRule != "" {
		_, err := w.Next(time.Unix(0, 0), 0)
		if bad, ok := errors.AsType[*invalid.Error](err); ok {
			for i, problem := range bad.Problems {
				if problem.Field == "zone" {
					bad.Problems[i].Field = "timezone"
				}
			}
		}
		v.Merge(err)
	}
}

var intervalPattern = regexp.MustCompile(`^(\d{1,9})([smhd])$`)

func interval(v yamldoc.Value) time.Duration {
	const longest = 100 * 365 * 24 * time.Hour
	units := map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
	if m := intervalPattern.FindStringSubmatch(v.Text()); m != nil {
		if n, _ := strconv.Atoi(m[1]); n > 0 && time.Duration(n) <= longest/units[m[2]] {
			return time.Duration(n) * units[m[2]]
		}
	}
	v.Merge(invalid.Field("", "must be a number above zero and then s, m, h or d, such as 90m, and at most 100 years"))
	return 0
}
