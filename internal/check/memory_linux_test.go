package check

import "testing"

func TestAPageCannotTakeAllMemory(t *testing.T) {
	runAll(t, []scenario{
		{"buffers", `<button onclick="window.kept = Array.from({length: 8}, () => new ArrayBuffer(1e9))">Go</button>`, `goto / ; !click button:Go`, "allocation failed"},
	})
}
