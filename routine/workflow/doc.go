// Package workflow runs WORKFLOW.md files durably.
//
// A workflow is a list of steps: tool calls, transforms, branches, loops,
// approvals and others. An [Engine] checks a [Source] and runs it. Each step is
// stored as it ends, so after a crash, an approval or a suspension the run goes
// on in any process, with the definition that it started with, and repeats no
// finished step. Every call passes the permission guard. If the run fails, the
// compensations of its finished steps run in reverse order.
package workflow
