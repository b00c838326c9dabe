package workflow_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine/workflow"
)

func readShared(t *testing.T, name string) string {
	data, err := os.ReadFile(fixture.Shared(t, name))
	require.NoError(t, err)
	return string(data)
}

func TestPublishedVerdicts(t *testing.T) {
	h, files := newHost(t), os.DirFS(fixture.Shared(t, "data/routines"))
	for line := range strings.Lines(readShared(t, "data/routines/expected.tsv")) {
		row := strings.Split(line, "\t")
		if !strings.HasSuffix(row[0], "WORKFLOW.md") {
			continue
		}
		if _, err := h.Check(t.Context(), workflow.Source{FS: files, Path: row[0]}); row[1] == "valid" {
			assert.NoError(t, err, row[0])
		} else {
			assert.ErrorAs(t, err, new(*invalid.Error), row[0])
		}
	}
}

// examples returns a host with the published examples, and a stub for each tool.
// The TypeScript entries that they name are not published, so those names are taken out.
func examples(t *testing.T) *host {
	h := newHost(t)
	h.cfg.Roles = map[string][]string{"legal": {"ops"}, "founder": {"ops"}}
	h.restart()
	names, err := filepath.Glob(filepath.Join(fixture.Shared(t, "data/routines/spec-examples"), "aip-15-*"))
	require.NoError(t, err)
	for _, name := range names {
		text := readShared(t, "data/routines/spec-examples/"+filepath.Base(name)+"/WORKFLOW.md")
		text = regexp.MustCompile(`\{ entry: \S+#(\w+) \}`).ReplaceAllString(strings.Replace(text, "entry: workflow.ts\n", "", 1), "$1")
		h.file(".workflows/"+strings.TrimPrefix(filepath.Base(name), "aip-15-")+"/WORKFLOW.md", text)
		for _, m := range regexp.MustCompile(`\n +tool: (\S+)`).FindAllStringSubmatch(text, -1) {
			h.tools.Stub(tool.Spec{Name: m[1]}, `{"notePath":"n","path":"p","count":1,"items":[{"url":"u"}],"companySize":900}`)
		}
	}
	scores := 0
	h.tools.Handle(tool.Spec{Name: "ship-package"}, broken).Handle(tool.Spec{Name: "brand-score"}, func(context.Context, tool.Call) (tool.Result, error) {
		scores++
		return tool.Result{Content: fmt.Sprintf(`{"score":0.%d}`, 4*scores)}, nil
	})
	return h
}

func TestPublishedExamples(t *testing.T) {
	const inputs = `{"email":"a@example.com","emails":["a@example.com"],"customerEmail":"a@example.com","customerId":"c","productSku":"s",
		"brief":"b","query":"q","recipient":"r","orderId":"o","productUrl":"https://example.com","title":"t"}`
	const lookups = "hubspot-contact-lookup linear-issues-by-customer stripe-customer-lookup merge-objects"
	for _, c := range []struct{ id, events, calls string }{
		{"pricing-snapshot-brief", "", "pricing-snapshot text-summarise append-to-notes"},
		{"lead-triage", "yes", "clearbit-enrich salesforce-assign-account-exec"},
		{"bulk-lead-triage", "yes", "clearbit-enrich salesforce-assign-account-exec"},
		{"customer-360", "", lookups},
		{"contract-send", "no yes yes", "contract-draft contract-revise send-contract-to-customer"},
		{"contract-send", "late", "contract-draft notify-founder"},
		{"customer-renewal", "yes yes", lookups + " contract-draft send-contract-to-customer"},
		{"onboarding-after-payment", "yes stripe.charge.succeeded", "send-email-brevo provision-workspace"},
		{"onboarding-after-payment", "yes stripe.subscription.cancelled", "send-email-brevo"},
		{"order-fulfillment-saga", "yes yes", "inventory-reserve stripe-charge ship-package stripe-refund inventory-release"},
		{"iterative-copy-refinement", "", "copy-generate brand-score copy-generate brand-score"},
		{"listing-search-report", "", "marketplace-search listings-shortlist marketplace-detail listings-enrich report-render messaging-send"},
		{"report-writer", "", "writeReportStep"},
		{"stripe-invoice-sync", "", "pullInvoicesStep writeCsvStep"},
	} {
		t.Run(c.id, func(t *testing.T) {
			h := examples(t)
			run, err := h.Run(t.Context(), workflow.Request{Source: workflow.Source{FS: h.files, ID: c.id}, Inputs: json.RawMessage(inputs)})
			require.NotEmpty(t, run.ID, err)
			for event := range strings.FieldsSeq(c.events) {
				switch event {
				case "yes", "no":
					run = h.answer(run, event == "yes")
				case "late":
					h.clock.Advance(24 * time.Hour)
				default:
					require.NoError(t, h.Signal(t.Context(), run.ID, event, nil))
				}
			}
			run = h.tick(run)
			switch c.id {
			case "order-fulfillment-saga":
				assert.ErrorContains(t, run.Failure, "broken")
			case "bulk-lead-triage": // Its steps give a list, and it declares an object.
				assert.ErrorContains(t, run.Failure, "the result does not meet its schema")
			default:
				assert.Equal(t, workflow.Completed, run.Status, run.Failure)
			}
			var names []string
			for _, call := range h.tools.Calls() {
				names = append(names, call.Name)
			}
			if strings.HasPrefix(c.calls, lookups) {
				slices.Sort(names[:3])
			}
			assert.Equal(t, c.calls, strings.Join(names, " "))
		})
	}
}
