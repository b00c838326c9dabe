package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/steward/steward/internal/visible"
	"github.com/steward/steward/port/invalid"
)

const (
	sessionTerm = 7 * 24 * time.Hour
	maxName     = 100
	tokenCaller = "token" // Who somebody is of whom only the token is known.
)

type callerKey struct{}

// caller returns who makes r, or "" on a public path.
func caller(r *http.Request) string {
	who, _ := r.Context().Value(callerKey{}).(identity)
	return who.name
}

func isPublic(pattern string) bool {
	return slices.Contains([]string{healthPattern, assetsPattern, "POST /sign-in", linkPattern, linkAnswerPattern}, pattern)
}

func (h *Handler) challenge(w http.ResponseWriter, r *http.Request) {
	if h.token == "" {
		h.fail(w, r, refusal{http.StatusUnauthorized, "you are not signed in"})
		return
	}
	w.Header().Set("WWW-Authenticate", `Bearer realm="steward"`)
	if wantsPage(r) {
		h.render(w, r, http.StatusUnauthorized, "sign-in", "")
		return
	}
	message := `send the token as "Authorization: Bearer TOKEN"`
	if token, _ := bearer(r); token != "" {
		message = "the bearer token is wrong"
	}
	h.fail(w, r, refusal{http.StatusUnauthorized, message})
}

func bearer(r *http.Request) (token string, ok bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", false
	}
	return token, true
}

// tokenHolder authenticates by the token itself, or by a session signed with it.
func (h *Handler) tokenHolder(r *http.Request) string {
	if token, ok := bearer(r); ok {
		if h.isToken(token) {
			return tokenCaller
		}
		return ""
	}
	for _, c := range r.CookiesNamed(h.cookieName()) {
		signature, session, _ := strings.Cut(c.Value, ".")
		expiry, encoded, _ := strings.Cut(session, ".")
		until, _ := strconv.ParseInt(expiry, 10, 64) // Zero has expired.
		who, err := base64.RawURLEncoding.DecodeString(encoded)
		if err == nil && hmac.Equal([]byte(signature), []byte(h.sign(session))) && h.clock.Now().Unix() < until {
			return string(who)
		}
	}
	return ""
}

// isToken compares signatures, so that its time tells nothing of the token.
func (h *Handler) isToken(s string) bool {
	return h.token != "" && hmac.Equal([]byte(h.sign(strings.TrimSpace(s))), []byte(h.sign(h.token)))
}

func (h *Handler) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(h.token))
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// cookieName differs by token, since daemons on one host share their cookies.
func (h *Handler) cookieName() string { return "steward-" + h.sign("cookie")[:6] }

// setSession leaves the path out, which browsers then take to be the handler's prefix.
func (h *Handler) setSession(w http.ResponseWriter, r *http.Request, value string, term time.Duration) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // Loopback has no TLS, so Secure cannot always be set.
		Name: h.cookieName(), Value: value, MaxAge: int(term.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

func (h *Handler) signIn(w http.ResponseWriter, r *http.Request) (string, error) {
	if !h.isToken(r.PostForm.Get("token")) {
		h.render(w, r, http.StatusUnauthorized, "sign-in", "That is not the token.")
		return "", nil
	}
	who := tokenCaller
	if name := strings.TrimSpace(r.PostForm.Get("name")); len(name) > maxName {
		return "", invalid.Field("name", "is longer than the limit of %d bytes", maxName)
	} else if name != "" {
		who = visible.Text(name) + " (" + tokenCaller + ")" // The name is only their word.
	}
	session := strconv.FormatInt(h.clock.Now().Add(sessionTerm).Unix(), 10) + "." + base64.RawURLEncoding.EncodeToString([]byte(who))
	h.setSession(w, r, h.sign(session)+"."+session, sessionTerm)
	return "./", nil
}

func (h *Handler) signOut(w http.ResponseWriter, r *http.Request) (string, error) {
	h.setSession(w, r, "", -time.Second)
	return "./", nil
}
