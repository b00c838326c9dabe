package record

// Attempt is one go at a node, with all that was found out about it.
type Attempt struct {
	Node     string     `json:"node"` // The node or its repair node; empty for a person's resolution of a conflict.
	Evidence []Evidence `json:"evidence"`
}

// Evidence is one thing that Steward checked.
type Evidence struct {
	// Kind is "worker", "scope", "markers", "check", "conflict", "merge",
	// "merged_check" or the kind of an expected output.
	Kind    string `json:"kind"`
	Passed  bool   `json:"passed"`
	Summary string `json:"summary"`
	Output  string `json:"output,omitempty"` // The start and end of what a check printed.
}

// Criterion says whether all the nodes that build or verify a criterion are completed.
type Criterion struct {
	ID       string   `json:"id,omitempty"`
	Text     string   `json:"text"`
	Met      bool     `json:"met"`
	Nodes    []string `json:"nodes"`
	Evidence []string `json:"evidence"` // Lines that each start with a node's id.
}

// Conflict is a file that two nodes changed in ways that do not merge.
type Conflict struct {
	Path   string `json:"path"`
	Ours   string `json:"ours"`   // The node whose change is on the branch.
	Theirs string `json:"theirs"` // The node that was being merged.
	// Hunks is empty if the file is not text, or one side removed or moved it.
	Hunks []Hunk `json:"hunks"`
	// Blobs are git's ids of the whole file: base, ours and theirs. One is empty if that side has no such file.
	Blobs [3]string `json:"blobs"`
}

// Hunk is a stretch of lines in conflict.
type Hunk struct {
	Line   int    `json:"line"` // Where it starts in the file as git marks it, counted from 1.
	Base   string `json:"base"`
	Ours   string `json:"ours"`
	Theirs string `json:"theirs"`
}
