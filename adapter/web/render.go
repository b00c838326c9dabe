package web

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/internal/visible"
)

// views holds a template for each file, joined with the layout.
type views map[string]*template.Template

func (h *Handler) parseViews() error {
	layout, err := template.New("layout.html").Funcs(template.FuncMap{
		"json": indent, "visible": visible.Text, "ago": h.relative, "key": rand.Text,
		"stamp":   func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"took":    func(from, to time.Time) time.Duration { return to.Sub(from).Round(10 * time.Millisecond) },
		"brief":   brief,
		"excerpt": func(s string) string { return runes.Clip(s, 256<<10) }, // A result may have many megabytes.
	}).ParseFS(files, "templates/layout.html")
	if err != nil {
		return err
	}
	names, err := fs.Glob(files, "templates/*.html")
	if err != nil {
		return err
	}
	h.views = views{}
	for _, name := range names {
		view, err := layout.Clone()
		if err != nil {
			return err
		}
		if h.views[strings.TrimSuffix(path.Base(name), ".html")], err = view.ParseFS(files, name); err != nil {
			return err
		}
	}
	return nil
}

// frame is what the layout shows around a view's data.
type frame struct {
	View, Who  string
	CanSignOut bool
	Live       bool // Whether fetching the address again gives this view.
	Data       any
}

func (h *Handler) render(w http.ResponseWriter, r *http.Request, status int, view string, data any) {
	var buf bytes.Buffer
	f := frame{View: view, Who: caller(r), CanSignOut: h.token != "", Live: status == http.StatusOK && view != "task" && view != "link", Data: data}
	if err := h.views[view].Execute(&buf, f); err != nil {
		h.log.ErrorContext(r.Context(), "page failed", "view", view, "error", err)
		http.Error(w, "internal error", http.StatusInternalServerError)
		return
	}
	write(w, status, "text/html; charset=utf-8", buf.Bytes())
}

// indent lays JSON out for reading, and changes no value in it.
func indent(raw json.RawMessage) string {
	var buf bytes.Buffer
	if json.Indent(&buf, raw, "", "  ") != nil {
		return visible.Text(string(raw))
	}
	return visible.Text(buf.String())
}

func (h *Handler) relative(t time.Time) string {
	d := t.Sub(h.clock.Now())
	var span string
	switch abs := d.Abs().Round(time.Second); {
	case abs < time.Minute && d > 0:
		return "within a minute"
	case abs < time.Minute:
		return "just now"
	case abs < time.Hour:
		span = fmt.Sprintf("%.0f min", abs.Minutes())
	case abs < 48*time.Hour:
		span = fmt.Sprintf("%.0f h", abs.Hours())
	default:
		span = fmt.Sprintf("%.0f days", abs.Hours()/24)
	}
	if d > 0 {
		return "in " + span
	}
	return span + " ago"
}

// brief cuts text to what a row can show.
func brief(s string) string { return runes.Clip(s, 200) }
