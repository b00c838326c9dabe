package analyzer

// Limits bound what is read of a repository. Past them comes a warning and the
// rest of the result.
type Limits struct {
	MaxEntries   int   // Files and folders listed, the shallowest first. Zero means 200,000.
	MaxFileBytes int64 // The largest file that is read. Zero means 2 MiB.
}
