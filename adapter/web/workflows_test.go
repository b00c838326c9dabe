package web

import (
	"net/url"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine/workflow"
)

// startRelease starts a run that waits for an approver, and then for the event "built".
func (s *site) startRelease(approver string) (id string) {
	text := "---\nname: Release\nid: release\ndescription: D\nversion: 1.0.0\ninputs: {}\noutputs: {}\nsteps:\n" +
		"- {id: ask, kind: approval, prompt: 'Release v2?', approvers: [{userId: " + approver + "}]}\n" +
		"- {id: build, kind: suspend, resume: {on: built}}\n---\n"
	source := workflow.Source{FS: fstest.MapFS{"WORKFLOW.md": {Data: []byte(text)}}, Path: "WORKFLOW.md"}
	run, err := s.Workflows.Run(s.t.Context(), workflow.Request{Source: source, Inputs: map[string]string{"version": "v2"}})
	require.ErrorAs(s.t, err, new(*work.Wait))
	return run.ID
}

func (s *site) workflowApproval(runID string) string {
	return as[store.Page[workflow.Step]](s.t, s.do(200, "GET /api/workflow-runs/"+runID+"/steps", "")).Items[0].ApprovalID
}

func (s *site) useWorkflowOperations() {
	t, id, other := s.t, s.startRelease("token"), s.startRelease("ada")
	path := "/api/workflow-runs/"
	s.do(200, "POST /api/approvals/"+s.workflowApproval(id)+"/answer", `{"allow": true}`)
	s.do(400, "POST "+path+id+"/signal", `{}`)
	assert.Contains(t, s.do(400, "POST "+path+id+"/signal", `{"event": "bilt"}`).body, "its events are: built")
	s.do(400, "POST "+path+id+"/signal", `{"event": "built", "payload": [1]}`)
	s.do(202, "POST "+path+id+"/signal", `{"event": "built", "payload": {"sum": "abc"}}`)
	s.tick()
	assert.JSONEq(t, `{"sum": "abc", "eventName": "built"}`, string(as[workflow.Run](t, s.do(200, "GET "+path+id, "")).Result))
	s.do(409, "POST "+path+id+"/signal", `{"event": "built"}`)
	s.do(409, "POST "+path+id+"/cancel", "")

	assert.Contains(t, s.do(403, "POST /api/approvals/"+s.workflowApproval(other)+"/answer", `{"allow": true}`).body, "only ada may answer")
	assert.Equal(t, workflow.Waiting, as[workflow.Run](t, s.do(202, "POST "+path+other+"/cancel", "")).Status, "a worker does the cleaning up")
	s.tick()
	s.do(202, "POST "+path+other+"/cancel", "")
	cancelled := as[store.Page[workflow.Run]](t, s.do(200, "GET /api/workflow-runs?workflow_id=release&status=cancelled", "")).Items
	require.Len(t, cancelled, 1)
	assert.Equal(t, other, cancelled[0].ID)
	s.do(400, "GET /api/workflow-runs?status=done", "")
	for _, line := range []string{"GET " + path + "none", "GET " + path + "none/steps", "POST " + path + "none/cancel"} {
		s.do(404, line, "")
	}
}

func TestWorkflowPages(t *testing.T) {
	s := newSite(t, Config{})
	id, other := s.startRelease("token"), s.startRelease("ada")
	address := link("workflow", id)
	page := func() string { return s.do(200, "GET /"+address, "").body }
	assert.Contains(t, s.do(200, "GET /workflows?status=waiting", "").body, address)
	assert.Contains(t, page(), "Release v2?")
	assert.NotContains(t, page(), s.workflowApproval(other))

	answered := s.do(303, "POST /answer", "answer=allow&id="+s.workflowApproval(id), "Referer", s.url+"/"+address)
	assert.Contains(t, answered.header.Get("Location"), "./workflow?done=allow&id="+id)
	s.tick()
	assert.Contains(t, page(), "waits for <code>built</code>")
	s.do(400, "POST /workflow", "do=signal&step=build&event=built&payload=text&id="+id)
	s.do(303, "POST /workflow", "do=signal&step=build&event=built&id="+id+"&payload="+url.QueryEscape(`{"sum":"<b>"}`))
	s.tick()
	assert.Contains(t, page(), "&lt;b&gt;")
	assert.NotContains(t, page(), "Cancel run")

	s.do(303, "POST /workflow", "do=cancel&id="+other)
	s.tick()
	assert.Contains(t, s.do(200, "GET /workflows?status=cancelled", "").body, other)
	s.do(404, "GET /workflow?id=missing", "")
}
