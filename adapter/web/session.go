package web

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/steward/steward/internal/visible"
)

const (
	sessionTerm = 7 * 24 * time.Hour
	maxName     = 100
)

// session is what a cookie holds. It is signed with the token, so that any node
// can read it, and is stored only once it has been ended.
type session struct {
	signature string
	who       string
	until     time.Time
}

// sessions returns those of r that are signed and have not expired.
func (h *Handler) sessions(r *http.Request) (found []session) {
	for _, c := range r.CookiesNamed(h.cookieName()) {
		signature, signed, _ := strings.Cut(c.Value, ".")
		fields := strings.Split(signed, ".")
		if len(fields) != 3 || !hmac.Equal([]byte(signature), []byte(h.sign(signed))) {
			continue
		}
		seconds, _ := strconv.ParseInt(fields[0], 10, 64) // We wrote both.
		who, _ := base64.RawURLEncoding.DecodeString(fields[1])
		if until := time.Unix(seconds, 0); h.clock.Now().Before(until) {
			found = append(found, session{signature, string(who), until})
		}
	}
	return found
}

// signedIn returns whose session r has, or "" if it has none or has signed out.
func (h *Handler) signedIn(r *http.Request) (string, error) {
	for _, s := range h.sessions(r) {
		ended, err := h.s.Revoked.Has(r.Context(), s.signature)
		if err != nil {
			return "", fmt.Errorf("check a session: %w", err)
		}
		if !ended {
			return s.who, nil
		}
	}
	return "", nil
}

// cookieName differs by token, since daemons on one host share their cookies.
func (h *Handler) cookieName() string { return "steward-" + h.sign("cookie")[:6] }

// setCookie leaves the path out, which browsers then take to be the handler's prefix.
func (h *Handler) setCookie(w http.ResponseWriter, r *http.Request, value string, term time.Duration) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // Loopback has no TLS, so Secure cannot always be set.
		Name: h.cookieName(), Value: value, MaxAge: int(term.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// signInForm is the page that stands in for any other until the token is given.
type signInForm struct {
	Next, Name                string
	TokenProblem, NameProblem string
}

// wanted returns the page that somebody who is not signed in has opened, or has sent a form from.
func (h *Handler) wanted(r *http.Request) string {
	if r.Method == http.MethodPost {
		return h.ownPage(r.Referer())
	}
	return h.ownPage(r.URL.RequestURI())
}

func (h *Handler) signIn(w http.ResponseWriter, r *http.Request) (string, error) {
	form := signInForm{Next: h.ownPage(r.PostForm.Get("next")), Name: strings.TrimSpace(r.PostForm.Get("name"))}
	if !h.isToken(r.PostForm.Get("token")) {
		form.TokenProblem = "That is not the token."
		h.render(w, r, http.StatusUnauthorized, "sign-in", form)
		return "", nil
	}
	if len(form.Name) > maxName {
		form.NameProblem = fmt.Sprintf("That is longer than the limit of %d bytes.", maxName)
		h.render(w, r, http.StatusBadRequest, "sign-in", form)
		return "", nil
	}

	who := tokenCaller
	if form.Name != "" {
		who = visible.Text(form.Name) + " (" + tokenCaller + ")" // The name is only their word.
	}
	// The random part keeps two sessions of one name and second apart.
	signed := fmt.Sprintf("%d.%s.%s", h.clock.Now().Add(sessionTerm).Unix(), base64.RawURLEncoding.EncodeToString([]byte(who)), rand.Text())
	h.setCookie(w, r, h.sign(signed)+"."+signed, sessionTerm)
	return cmp.Or(form.Next, "./"), nil
}

// signOut keeps the cookie unless the session's end is stored, so that it can be tried again.
func (h *Handler) signOut(w http.ResponseWriter, r *http.Request) (string, error) {
	if h.token == "" {
		return "./", nil
	}
	for _, s := range h.sessions(r) {
		// It is kept a day longer, for a node whose clock is behind.
		if err := h.s.Revoked.Add(r.Context(), s.signature, h.clock.Now(), s.until.Add(24*time.Hour)); err != nil {
			return "", fmt.Errorf("end a session: %w", err)
		}
	}
	h.setCookie(w, r, "", -time.Second)
	return "./", nil
}
