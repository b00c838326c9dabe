package web

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/visible"
	"github.com/steward/steward/memory"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/task"
	"github.com/steward/steward/task/ledger"
)

// populate gives every page something to show.
func (s *site) populate() {
	s.do(200, "PUT /api/tasks/digest", mailTask)
	s.do(200, "PUT /api/tasks/link-check", `{"template": "Say All 214 links answer."}`)
	s.do(200, "PUT /api/tasks/backup-report", `{"template": "Fail the model is overloaded"}`)
	s.do(200, "PUT /api/schedules/links", `{"task_id": "link-check", "description": "Check the site's links", "when": {"cron": "@hourly"}}`)
	s.do(200, "POST /api/routines/reload", "")
	s.do(201, "POST /api/ledger", `{"intent": "Renew the domain", "tags": ["ops"]}`)
	_, err := s.Memory.Add(s.t.Context(), "default", memory.Item{ID: "m", Content: "Staging is on Postgres."})
	require.NoError(s.t, err)
	s.do(202, "POST /api/runs", `{"task_id": "backup-report"}`)
	for range 2 {
		s.tick()
		s.clock.Advance(time.Hour)
	}
	s.tick()
}

func TestForms(t *testing.T) {
	s := newSite(t, Config{})
	s.populate()
	refused := s.do(400, "POST /task?id=digest", "input.topic=kept+text&input.count=0").body
	assert.Contains(t, refused, "kept text")
	assert.Contains(t, refused, `aria-invalid="true"`)
	const form = "key=k&input.topic=Go&input.tone=&input.draft=false"
	link := s.do(303, "POST /task?id=digest", form).header.Get("Location")
	assert.Equal(t, link, s.do(303, "POST /task?id=digest", form).header.Get("Location"), "a form sent twice starts one run")
	id := strings.TrimPrefix(link, "run?done=start&id=")
	assert.Contains(t, s.do(200, "GET /"+link, "").body, "<dt>Workspace</dt><dd>site</dd>")
	s.do(303, "POST /cancel", "id="+id)
	run := as[task.Run](t, s.do(200, "GET /api/runs/"+id, ""))
	assert.Equal(t, task.Cancelled, run.Status)
	assert.JSONEq(t, `{"topic": "Go", "count": 5, "draft": false}`, string(run.Inputs))

	s.do(303, "POST /schedules", "id=links&do=pause")
	assert.Contains(t, s.do(200, "GET /schedules", "").body, "Resume")
	assert.Contains(t, s.do(200, "GET /memory?q=staging", "").body, "Postgres")
	s.do(303, "POST /memory", "scope=default&id=m")
	assert.NotContains(t, s.do(200, "GET /memory?q=staging", "").body, "Postgres")
	entries, err := s.Ledger.List(t.Context(), ledger.Query{})
	require.NoError(t, err)
	s.do(303, "POST /ledger", "status=shipped&id="+entries.Entries[0].ID)
	assert.Contains(t, s.do(200, "GET /ledger", "").body, "Reopen")
	s.do(404, "GET /run?id=missing", "")
}

func TestHiddenCharactersShow(t *testing.T) {
	assert.Equal(t, `é \u202egpj.exe\udb40\udc41`, visible.Text("é \u202egpj.exe\U000e0041"))
}

func TestInBrowser(t *testing.T) {
	s := newSite(t, Config{})
	s.populate()
	b := newBrowser(t)
	b.open(s.url + "/#token=" + testToken)
	b.typeIn("[name=name]", "Ada")
	b.enter("[name=name]")
	b.awaitText("Needs your attention")

	b.open(s.url + "/task?id=digest")
	b.typeIn("textarea", "Go")
	b.enter("main button")
	b.awaitText("pending")
	runPage, _ := b.eval("location.search").(string)
	s.tick()
	b.awaitText("team@example.com") // With no reload.

	s.clock.Advance(12 * time.Minute)
	b.open(s.url + "/run" + runPage)
	b.enter("[name=note]")
	b.enter("[value=allow]")
	b.awaitText("Allowed once.")
	s.tick()
	b.awaitText("The digest is dealt with.")
	b.awaitText(markup)
	assert.Equal(t, true, b.eval("document.querySelector('main img') === null"), "a tool's result is text")
	approvals, err := s.Guard.ListApprovals(t.Context(), permission.ApprovalQuery{RunID: strings.TrimPrefix(runPage, "?id=")})
	require.NoError(t, err)
	assert.Equal(t, "Ada (token)", approvals.Items[0].Answer.By)

	b.enter(".who button")
	b.awaitText("Sign in")
}
