package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
)

const tokenCaller = "token" // Who somebody is of whom only the token is known.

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
		h.render(w, r, http.StatusUnauthorized, "sign-in", signInForm{Next: h.wanted(r)})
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

// who returns the name of whoever makes r, or "" to refuse it.
func (h *Handler) who(r *http.Request) (string, error) {
	if h.authenticate != nil {
		return h.authenticate(r), nil
	}
	token, ok := bearer(r)
	if !ok {
		return h.signedIn(r)
	}
	if h.isToken(token) {
		return tokenCaller, nil
	}
	return "", nil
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
