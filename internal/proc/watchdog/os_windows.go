package watchdog

// guardTree has no work on Windows, where a job object ends the tree.
func guardTree() {}
