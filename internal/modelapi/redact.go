package modelapi

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// secrets lists whatever in a configuration could be a credential.
func secrets(key string, endpoint *url.URL, header http.Header) []string {
	list := []string{key}
	if user := endpoint.User; user != nil {
		password, ok := user.Password()
		list = append(list, password, base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
		if !ok {
			list = append(list, user.Username()) // A lone name is a token.
		}
	}
	for _, values := range endpoint.Query() {
		list = append(list, values...)
	}
	for name, values := range header {
		if strings.HasPrefix(http.CanonicalHeaderKey(name), "Anthropic-") {
			continue // Versions and feature names, which errors need to quote.
		}
		for _, value := range values {
			_, token, _ := strings.Cut(value, " ") // As in "Bearer token".
			list = append(list, value, token)
		}
	}
	return list
}

// redactor returns a function that hides the secrets in text, also where a
// server has escaped them for JSON or a URL.
func redactor(secrets []string) func(string) string {
	// Longest first, so that no secret is left half hidden by one that it starts with.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var patterns []string
	for _, secret := range secrets {
		if secret == "" {
			continue
		}
		json := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(secret)
		for _, form := range []string{secret, json, strings.ReplaceAll(json, "/", `\/`), url.QueryEscape(secret)} {
			pattern := regexp.QuoteMeta(strings.ToValidUTF8(form, "\uFFFD"))
			if shortWord.MatchString(form) {
				// A stand-in key such as "x" must not blot out every word that has the letter.
				pattern = `\b` + pattern + `\b`
			}
			patterns = append(patterns, pattern)
		}
	}
	if len(patterns) == 0 {
		return func(text string) string { return text }
	}
	re := regexp.MustCompile(strings.Join(slices.Compact(patterns), "|"))
	return func(text string) string { return re.ReplaceAllLiteralString(text, "[redacted]") }
}

var shortWord = regexp.MustCompile(`^\w{1,7}$`)
