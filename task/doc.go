// Package task defines reusable prompts and runs them.
//
// A task is a [Definition]: a template, a JSON Schema for its inputs, and the
// tool calls that it may make. [Service.Run] fills the template in, lets a model
// work on it under permissions that last for that run only, and stores the
// [Run] with its transcript.
//
// Runs are durable. Each tool call is recorded before it is dispatched, so a
// run whose process dies, or that waits for an approval, goes on from the same
// point in any process that runs a [Worker]. A call that was cut short is
// repeated only if its tool is idempotent.
package task
