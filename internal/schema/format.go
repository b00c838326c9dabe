package schema

import "encoding/json"

// format says how a "format" is enforced. The zero value is a hint for a form,
// which constrains nothing.
type format struct {
	what     string // Completes "must be".
	checker  string // gojsonschema's check of strings, if it has one.
	pattern  string // What that check lets through and should not, or the whole check.
	min, max json.Number
}

const (
	timePattern = `\d\d:\d\d:\d\d(\.\d+)?`
	zonePattern = `(Z|[+-]\d\d:\d\d)`
	timeUnits   = `T(\d+H(\d+M)?(\d+(\.\d+)?S)?|\d+M(\d+(\.\d+)?S)?|\d+(\.\d+)?S)`
)

var formats = map[string]format{
	"date":      {what: "a date such as 2026-01-31", checker: "date"},
	"time":      {what: "a time such as 09:30:00 or 09:30:00Z", checker: "time", pattern: `^` + timePattern + zonePattern + `?$`},
	"date-time": {what: "a date and time such as 2026-01-31T09:30:00Z", checker: "date-time", pattern: `T` + timePattern + zonePattern + `$`},
	"duration":  {what: "a duration such as P1DT12H", pattern: `^P((\d+[YMWD])+(` + timeUnits + `)?|` + timeUnits + `)$`},

	"email":         {what: "an email address", checker: "email", pattern: `^[^\s<>]+@[^\s<>]+$`},
	"idn-email":     {what: "an email address", checker: "email", pattern: `^[^\s<>]+@[^\s<>]+$`},
	"hostname":      {what: "a host name", checker: "hostname"},
	"ipv4":          {what: "an IPv4 address", checker: "ipv4", pattern: `^[^:]*$`},
	"ipv6":          {what: "an IPv6 address", checker: "ipv6"},
	"uri":           {what: "a URI with a scheme, such as https://example.com/", checker: "uri", pattern: `^\S*$`},
	"url":           {what: "a URL with a scheme, such as https://example.com/", checker: "uri", pattern: `^\S*$`},
	"iri":           {what: "an IRI with a scheme, such as https://example.com/", checker: "uri", pattern: `^\S*$`},
	"uri-reference": {what: "a URI or a relative reference", checker: "uri-reference", pattern: `^\S*$`},
	"iri-reference": {what: "an IRI or a relative reference", checker: "uri-reference", pattern: `^\S*$`},
	"uri-template":  {what: "a URI template", pattern: `^([^{}\s]|\{[^{}\s]+\})*$`},

	"uuid":                  {what: "a UUID", pattern: `^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`},
	"byte":                  {what: "base64", pattern: `^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$`},
	"regex":                 {what: "a regular expression", checker: "regex"},
	"json-pointer":          {what: "a JSON pointer", checker: "json-pointer"},
	"relative-json-pointer": {what: "a relative JSON pointer", checker: "relative-json-pointer"},

	"int32":  {what: "a 32-bit integer", min: "-2147483648", max: "2147483647"},
	"int64":  {what: "a 64-bit integer", min: "-9223372036854775808", max: "9223372036854775807"},
	"uint32": {what: "an unsigned 32-bit integer", min: "0", max: "4294967295"},
	"uint64": {what: "an unsigned 64-bit integer", min: "0", max: "18446744073709551615"},

	"float": {}, "double": {}, "binary": {}, "password": {}, "textarea": {}, "path": {},
}

func (f format) lower() object {
	if f.max != "" {
		return object{"minimum": f.min, "maximum": f.max, "multipleOf": json.Number("1")}
	}
	// Left to itself, gojsonschema fails a number on a format for strings.
	return object{"if": object{"type": "string"}, "then": object{"format": f.checker, "pattern": f.pattern}}
}
