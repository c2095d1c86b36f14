package watchdog

// guardTree has no work on Windows, where a job object ends the tree.
func guardTree() {}

// ignoreSignals has no work on Windows, where the watchdog has no console.
func ignoreSignals() {}
