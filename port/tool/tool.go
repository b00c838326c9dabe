// Package tool is the port through which Steward acts on the world.
//
// A [Dispatcher] lists tools and runs calls. [Registry] is the in-process one,
// and [Func] makes a tool for it from a typed Go function. A tool declares its
// risk and what its input touches, which is all that permission rules see of it.
package tool

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/steward/steward/port/work"
)

// Dispatcher offers tools. Implementations are safe for concurrent use.
type Dispatcher interface {
	// Tools lists what can be called now. The caller does not change the result.
	Tools(ctx context.Context) ([]Spec, error)

	// Dispatch runs one call, and returns promptly once ctx is done. It returns
	// [ErrUnknown] for a name that it lacks, and any other error for a call
	// that failed.
	Dispatch(ctx context.Context, call Call) (Result, error)
}

// ErrUnknown means that no tool has the name that was called.
var ErrUnknown = errors.New("unknown tool")

// Spec describes a tool.
type Spec struct {
	Name        string          `json:"name"` // 1 to 128 letters, digits, "_", "-" and ".".
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"` // JSON Schema of the input; empty means any object.
	Risk        Risk            `json:"risk,omitempty"`   // The least risk of any call; empty means Medium.
	Touches     Touches         `json:"touches,omitzero"`
	// Idempotent says that making a call twice is as good as making it once,
	// so that one interrupted by a crash may be repeated.
	Idempotent bool `json:"idempotent,omitempty"`
	// Resumes says that the tool does durable work, such as a task's run, under
	// [Call.Parent]. It may then return a [*work.Wait], which parks its caller.
	// After that, or after a crash, the same call is made again and goes on.
	Resumes bool `json:"resumes,omitempty"`
	// ReadOnly says that no call changes anything.
	ReadOnly bool `json:"read_only,omitempty"`
	// Yields makes the tool give way to any other of its name in a [Registry] or
	// a [Join]. Built-in tools with common names set it, so that a host's own win.
	Yields bool `json:"-"`
}

// Touches names the top-level input fields that say what a call acts on.
// Permission patterns are matched against their values. A path or URL field
// holds a string or a list of strings; a path field that a call leaves out
// stands for its working directory.
type Touches struct {
	Command string   `json:"command,omitempty"` // A line that a POSIX shell or Bash will run.
	Program string   `json:"program,omitempty"` // A program that is run with no shell.
	Args    string   `json:"args,omitempty"`    // The list of Program's arguments.
	Dir     string   `json:"dir,omitempty"`     // Where Command or Program runs, if not in the call's directory.
	Reads   []string `json:"reads,omitempty"`   // Paths that are read.
	Writes  []string `json:"writes,omitempty"`  // Paths that are created, changed or removed.
	URLs    []string `json:"urls,omitempty"`    // Addresses that are contacted.

	// AsFiles says that the tool does nothing but read and write these paths. All
	// rules and grants of read_file and write_file then count for it, allows too.
	AsFiles bool `json:"as_files,omitempty"`
	// Searches says that Reads may be folders, beneath which the tool reads only
	// the files that pass permission.Readable.
	Searches bool `json:"searches,omitempty"`
}

// Risk rates the harm that a call could do.
type Risk string

// The risks, in rising order.
const (
	Low    Risk = "low"
	Medium Risk = "medium"
	High   Risk = "high"
)

// Call is one use of a tool. Only Name and Input come from a model; a tool can
// trust the other fields.
type Call struct {
	// ID is unique to the call and stays the same when the call is repeated
	// after a crash, so a tool may pass it on as an idempotency key.
	ID    string          `json:"id,omitempty"`
	Name  string          `json:"tool"`
	Input json.RawMessage `json:"input"`

	Dir       string `json:"dir,omitempty"`       // Anchors relative paths; empty means the tool's own root.
	Principal string `json:"principal,omitempty"` // On whose behalf it is made, such as "task:digest".
	Owner     string `json:"owner,omitempty"`     // Whose work it is, if anybody's.
	RunID     string `json:"run_id,omitempty"`    // The run that makes it, if any.
	Scope     string `json:"scope,omitempty"`     // The memory scope of the caller.
	// Timeout is the time limit that a step or routine states for the call. It takes
	// the place of a tool's own default. Zero means that none is stated.
	Timeout time.Duration `json:"-"`
	// Parent places the work of a tool that Resumes inside its caller. It is nil
	// for other tools, and for a caller that cannot wait, such as a host's own code.
	Parent *work.Parent `json:"-"`
}

// Result is what a tool returned.
type Result struct {
	Content string `json:"content"` // Text, or JSON for structured results.
	// Images reach a model that takes them. Content should make sense alone,
	// since other models, and most other callers, get only that.
	Images []Image `json:"images,omitempty"`
}

// Image is a picture that a tool returned.
type Image struct {
	MediaType string `json:"media_type"` // "image/png", "image/jpeg", "image/gif" or "image/webp".
	Data      []byte `json:"data"`       // The file's bytes; base64 in JSON.
}

// Handler implements a tool. Its error reaches the model as a failed result.
type Handler func(ctx context.Context, call Call) (Result, error)
